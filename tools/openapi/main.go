// Command openapi prints the API's OpenAPI document, without starting a server.
// The TypeScript client's types are built from it.
package main

import (
	"fmt"
	"log"

	"glovebox/internal/front/api"
	"glovebox/internal/front/mcp"
	"glovebox/internal/server"
)

func main() {
	native := &api.API{Version: server.Version(), ToolRoutes: new(mcp.Server).FunctionRoutes()}
	document, err := native.OpenAPI()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", document)
}
