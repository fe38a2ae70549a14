package config

import (
	"errors"
	"fmt"

	"glovebox/internal/report"
)

// Reports is the section [reports].
type Reports struct {
	MaxData        Size     `toml:"max_data"`
	RenderTimeout  Duration `toml:"render_timeout"`
	FrameAncestors []string `toml:"frame_ancestors"`
	Theme          string   `toml:"theme"`
	Locale         string   `toml:"locale"`
	TimeZone       string   `toml:"time_zone"`
	Chromium       string   `toml:"chromium"`
}

func defaultReports() Reports {
	return Reports{MaxData: report.DefaultMaxDataBytes, RenderTimeout: Duration{report.DefaultRenderTimeout}, Theme: "auto", TimeZone: "UTC"}
}

func (r Reports) check() error {
	if r.MaxData <= 0 || r.RenderTimeout.Duration <= 0 {
		return errors.New("reports.max_data and reports.render_timeout must be more than zero")
	}
	look := report.Spec{Theme: r.Theme, Locale: r.Locale, TimeZone: r.TimeZone}
	if err := errors.Join(look.CheckAppearance(), report.CheckFrameAncestors(r.FrameAncestors)); err != nil {
		return fmt.Errorf("in [reports], %w", err)
	}
	return nil
}

func (r Reports) options() report.Options {
	return report.Options{
		MaxDataBytes: int64(r.MaxData), RenderTimeout: r.RenderTimeout.Duration,
		FrameAncestors: r.FrameAncestors, Theme: r.Theme, Locale: r.Locale, TimeZone: r.TimeZone, Chromium: r.Chromium,
	}
}
