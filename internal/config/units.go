package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Duration is written with its unit: "500ms", "1m30s", "7d". It is a struct so
// that a bare number is an error, and not a count of nanoseconds.
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	spelling, scale := strings.ToLower(strings.TrimSpace(string(text))), int64(1)
	if days, ok := strings.CutSuffix(spelling, "d"); ok && !strings.ContainsAny(days, "hms") {
		spelling, scale = days+"h", 24
	}
	value, err := time.ParseDuration(spelling)
	if err != nil || value < 0 || int64(value) > math.MaxInt64/scale {
		return fmt.Errorf(`%q is not a duration, such as "30s", "1m30s" or "7d"`, text)
	}
	d.Duration = value * time.Duration(scale)
	return nil
}

func (d Duration) String() string {
	if d.Duration > day && d.Duration%day == 0 {
		return fmt.Sprintf("%dd", d.Duration/day)
	}
	return strings.Replace(strings.Replace(d.Duration.String(), "m0s", "m", 1), "h0m", "h", 1)
}

// Size is a number of bytes: 1024, "64KiB", "256m", "1.5GB". Every unit is a power of 1024, as in Docker.
type Size int64

const mebibyte = 1 << 20

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	digits := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(string(text))), "b"), "i")
	scale := 1.0
	for i, unit := range []string{"k", "m", "g", "t"} {
		if number, ok := strings.CutSuffix(digits, unit); ok {
			digits, scale = strings.TrimSpace(number), math.Pow(1024, float64(i+1))
			break
		}
	}
	value, err := strconv.ParseFloat(digits, 64)
	if value *= scale; err != nil || math.IsNaN(value) || value < 0 || value >= 1<<62 {
		return fmt.Errorf(`%q is not a size, such as "512MiB" or "2g"`, text)
	}
	*s = Size(value)
	return nil
}

func (s Size) String() string {
	unit := ""
	for _, next := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if s == 0 || s%1024 != 0 {
			break
		}
		s, unit = s/1024, next
	}
	return strconv.FormatInt(int64(s), 10) + unit
}

// MiB rounds up to whole mebibytes.
func (s Size) MiB() int { return int((s + mebibyte - 1) / mebibyte) }
