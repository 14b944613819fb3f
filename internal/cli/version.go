package cli

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core"
)

func init() {
	register(command{
		name:    "version",
		summary: "print the versions of recbeam, Beam and Go",
		define:  func(*flagSet) action { return printVersion },
	})
}

func printVersion(_ context.Context, out *output) error {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	if out.json {
		return out.printJSON(map[string]string{"version": version, "beam": core.SdkVersion, "go": runtime.Version()})
	}
	_, err := fmt.Fprintf(out.stdout, "recbeam %s (Beam %s, %s %s/%s)\n",
		version, core.SdkVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
