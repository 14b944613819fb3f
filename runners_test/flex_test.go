package runners_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestFlexLaunchPassesParametersWhole stands a script in for gcloud, and gives what reaches it to recbeam, as
// the launcher would.
func TestFlexLaunchPassesParametersWhole(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("the script needs bash")
	}
	bin := t.TempDir()
	if err := os.Chmod(saved(t, bin, "gcloud", []byte("#!/bin/sh\nprintf '%s\\n' \"$@\"\n")), 0o700); err != nil {
		t.Fatal(err)
	}
	launch := exec.Command("bash", "../scripts/flex/launch", "load", "gs://b/t.json", "us-central1",
		"input=gs://b/a,gs://b/c d", "table=d.t", "--max-workers=3")
	launch.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"))
	passed := start(t, launch).wait(t).ok(t)

	_, parameters, _ := strings.Cut(passed, "--parameters\n^")
	parameters, rest, _ := strings.Cut(parameters, "\n")
	separator, parameters, _ := strings.Cut(parameters, "^")
	flags := strings.Split("--"+strings.ReplaceAll(parameters, separator, "\n--"), "\n")
	if got, want := strings.Join(flags, "|"), "--command=load|--input=gs://b/a,gs://b/c d|--table=d.t"; got != want || rest != "--max-workers=3\n" {
		t.Fatalf("gcloud got\n%s", passed)
	}
	dryRun(t, flags...)
}
