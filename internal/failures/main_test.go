package failures

import (
	"testing"

	"example.com/recbeam.git/internal/localrun"
)

func TestMain(m *testing.M) { localrun.Main(m) }
