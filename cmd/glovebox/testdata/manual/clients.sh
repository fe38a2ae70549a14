# The client's own tests build its wheel.
pip() {
  [[ $2 =~ (.*)\[(.*)\] ]]
  grep -q "^${BASH_REMATCH[2]} = " "$REPOSITORY/${BASH_REMATCH[1]}/pyproject.toml"
  export PYTHONPATH=$REPOSITORY/${BASH_REMATCH[1]}/src PYTHONDONTWRITEBYTECODE=1
}
example_python() {
  "$PYTHON" -
  test -s totals.png
}

# The tests in sdk/ pack the client, and run these examples.
npm() { :; }
example_ts() { :; }

# A module beside a clone.
ln -s "$REPOSITORY" glovebox
mkdir app
cd app
cp "$SHOP/sales.csv" .
go mod init app
example_go() { printf '{\n%s\n' "$(cat)" >>body; }

finally() {
  cat >main.go <<END
package main

import (
	"context"
	"fmt"
	"os"

	"glovebox/client"
	"glovebox/client/codeexec"
)

func examples(ctx context.Context, file *os.File) error {
$(cat body)
	fmt.Println(total, run.Images[0].MimeType, outputs["tax"], outputs["gross"])
	return err
}}}

func main() {
	file, _ := os.Open("sales.csv")
	fmt.Println(examples(context.Background(), file))
}
END
  SANDBOX_HOST=$GLOVEBOX_URL go run . | has $'adding up\n10.5 image/png 50.0 250.0\n<nil>'
}
