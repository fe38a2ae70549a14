package main

import (
	"fmt"
	"runtime"

	"glovebox/internal/server"
)

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Printf("glovebox %s (%s, %s/%s)\n", server.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
