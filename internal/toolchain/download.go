package toolchain

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/net/html"
)

const maxDownloadBytes = 512 << 20

// download returns a project's pinned file from the first of the user's
// folders and indexes that has it.
func (s indexSettings) download(ctx context.Context, project string, file pinnedFile) ([]byte, error) {
	places := s.findLinks()
	for _, index := range s.indexes() {
		places = append(places, strings.TrimSuffix(index, "/")+"/"+project+"/")
	}
	failures := []error{fmt.Errorf("found no %s", file.name)}
	for _, place := range places {
		data, err := s.downloadFrom(ctx, place, file.name)
		if err == nil {
			return data, file.check(data)
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func (s indexSettings) downloadFrom(ctx context.Context, place, name string) ([]byte, error) {
	if !isWeb(place) {
		return os.ReadFile(filepath.Join(strings.TrimPrefix(place, "file://"), name))
	}
	page, base, err := s.get(ctx, place)
	if err != nil {
		return nil, err
	}
	for tokens := html.NewTokenizer(strings.NewReader(string(page))); tokens.Next() != html.ErrorToken; {
		for _, attribute := range tokens.Token().Attr {
			if link, err := base.Parse(attribute.Val); err == nil && attribute.Key == "href" && path.Base(link.Path) == name {
				if link.User == nil && link.Scheme == base.Scheme && link.Host == base.Host {
					link.User = base.User
				}
				data, _, err := s.get(ctx, link.String())
				return data, err
			}
		}
	}
	return nil, fmt.Errorf("%s does not list it", base.Redacted())
}

// get returns the body at address, and the address that redirects led to.
func (s indexSettings) get(ctx context.Context, address string) ([]byte, *url.URL, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, nil, errors.New("the address of an index is not a valid URL") // err would show its password
	}
	transport, err := s.transport()
	if err != nil {
		return nil, nil, err
	}
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport, Timeout: 15 * time.Minute}).Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, nil, fmt.Errorf("%s answered %s", request.URL.Redacted(), response.Status)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxDownloadBytes))
	if err != nil {
		return nil, nil, fmt.Errorf("reading %s: %w", request.URL.Redacted(), err)
	}
	return body, response.Request.URL, nil
}

func (s indexSettings) transport() (*http.Transport, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if pem, err := os.ReadFile(s.certificates()); err == nil {
		roots.AppendCertsFromPEM(pem)
	}
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		TLSClientConfig:       &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:   time.Minute,
		ResponseHeaderTimeout: 3 * time.Minute,
	}
	if proxy, err := url.Parse(s.pip["proxy"]); err == nil && proxy.Host != "" {
		transport.Proxy = http.ProxyURL(proxy)
	}
	if file := s.pip["client-cert"]; file != "" {
		certificate, err := tls.LoadX509KeyPair(file, file)
		if err != nil {
			return nil, fmt.Errorf("reading pip's client-cert: %w", err)
		}
		transport.TLSClientConfig.Certificates = []tls.Certificate{certificate}
	}
	return transport, nil
}

func isWeb(place string) bool {
	return strings.HasPrefix(place, "https://") || strings.HasPrefix(place, "http://")
}
