package localrun

import (
	"context"
	"flag" //nolint:depguard // Test binaries must parse Beam's flags before beam.Init.
	"log/slog"
	"os"

	"example.com/recbeam.git/internal/offline"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/harness"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/hooks"
	beamlog "github.com/apache/beam/sdks/v2/go/pkg/beam/log"
)

// Silence discards Beam's and Prism's logs. Call it after beam.Init, which sets up logging.
func Silence() {
	slog.SetDefault(slog.New(bundleErrorKeeper{}))
	beamlog.SetLogger(discard{})
}

// An in-process worker would otherwise send the whole process's logs to a job that soon ends, and complain on
// standard error when it does.
func keepLogsInProcess() {
	hooks.DisableHook(harness.DefaultRemoteLoggingHook)
}

type discard struct{}

func (discard) Log(context.Context, beamlog.Severity, int, string) {}

// Main is the TestMain of a package that runs pipelines. Beam's logs show if RECBEAM_VERBOSE is set.
func Main(m interface{ Run() int }) {
	offline.Apply()
	flag.Parse()
	beam.Init()
	if os.Getenv("RECBEAM_VERBOSE") == "" {
		Silence()
	}
	os.Exit(m.Run())
}
