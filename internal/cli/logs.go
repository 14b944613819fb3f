package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"example.com/recbeam.git/internal/terminal"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
)

// verboseLogger prints Beam's messages as they are. Beam's own logger quotes them, which makes a printed job
// or a stack unreadable.
type verboseLogger struct{ out io.Writer }

func (l verboseLogger) Log(_ context.Context, severity log.Severity, _ int, message string) {
	if severity >= log.SevInfo && !strings.Contains(message, noStorageHost) {
		fmt.Fprintln(l.out, terminal.Lines(message))
	}
}
