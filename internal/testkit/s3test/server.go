// Package s3test runs a real S3 server, SeaweedFS, on loopback.
package s3test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"glovebox/internal/store/s3"
	"glovebox/internal/testkit/devtool"
)

const identities = `{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
	"credentials": [{"accessKey": %q, "secretKey": %q}]}]}`

// Server has one empty bucket, which Options reach.
type Server struct {
	Options s3.Options
	dir     string
	process *exec.Cmd
	exited  chan struct{}
}

// Start returns once the server takes writes. The caller closes it.
func Start(ctx context.Context) (*Server, error) {
	weed, err := devtool.Find(ctx, "weed")
	if err != nil {
		return nil, err
	}
	s := &Server{Options: s3.Options{Bucket: "glovebox", Region: "us-east-1", AccessKey: "tester", SecretKey: "only-for-tests"}}
	if s.dir, err = os.MkdirTemp("", "s3test-"); err != nil {
		return nil, err
	}
	if err = s.launch(weed); err == nil {
		err = s.await(ctx)
	}
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		s.Close()
		return nil, fmt.Errorf("starting SeaweedFS: %w\n%s", err, log[max(0, len(log)-4000):])
	}
	return s, nil
}

func (s *Server) launch(weed string) error {
	config := fmt.Sprintf(identities, s.Options.AccessKey, s.Options.SecretKey)
	if err := os.WriteFile(filepath.Join(s.dir, "s3.json"), []byte(config), 0o600); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	ports, err := freePorts(8)
	if err != nil {
		return err
	}
	args := []string{
		"-logtostderr", "server", "-dir=" + s.dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256",
		"-volume.max=64", "-volume.minFreeSpace=64MiB",
		"-filer.localSocket=filer.sock", "-s3", "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0",
	}
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, "-"+part+".port="+ports[2*i], "-"+part+".port.grpc="+ports[2*i+1])
	}
	s.Options.Endpoint = "http://127.0.0.1:" + ports[0]

	process := exec.Command(weed, args...)
	process.Dir, process.Env = s.dir, []string{"HOME=" + s.dir}
	process.Stdout, process.Stderr = log, log
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := process.Start(); err != nil {
		return err
	}
	s.process, s.exited = process, make(chan struct{})
	go func() {
		defer close(s.exited)
		_ = process.Wait() // the log says why
	}()
	return nil
}

func freePorts(count int) ([]string, error) {
	var ports []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // held until all are chosen, so that they differ
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		ports = append(ports, port)
	}
	return ports, nil
}

func (s *Server) await(ctx context.Context) error {
	o := s.Options
	client, err := minio.New(strings.TrimPrefix(o.Endpoint, "http://"), &minio.Options{
		Creds: credentials.NewStaticV4(o.AccessKey, o.SecretKey, ""), Region: o.Region, MaxRetries: 1,
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	write := func() error {
		_, err := client.PutObject(ctx, o.Bucket, "ready", strings.NewReader("1"), 1, minio.PutObjectOptions{})
		return err
	}
	for {
		_ = client.MakeBucket(ctx, o.Bucket, minio.MakeBucketOptions{}) // the write tells whether it is there
		// Twice, since it holds up writes for its first 15 seconds, and one can slip in before that.
		if err = errors.Join(write(), write()); err == nil {
			return client.RemoveObject(ctx, o.Bucket, "ready", minio.RemoveObjectOptions{})
		}
		select {
		case <-s.exited:
			return errors.New("it exited")
		case <-ctx.Done():
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Close stops the server and removes its data.
func (s *Server) Close() {
	if s.process != nil {
		_ = s.process.Process.Kill() // it may have exited
		<-s.exited
	}
	os.RemoveAll(s.dir)
}
