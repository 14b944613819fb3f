package runners_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
)

// launcherFlags are the kind that a flex template launcher adds to a template's parameters.
var launcherFlags = []string{
	"--runner=DataflowRunner", "--project=some-project", "--region=us-central1", "--job_name=job",
	"--staging_location=gs://bucket/staging", "--temp_location=gs://bucket/temp", "--template_location=gs://bucket/job_object",
	"--service_account_email=worker@some-project.iam.gserviceaccount.com", `--labels={"goog-dataflow-provided-template-type":"flex"}`,
}

// dryRun returns the pipeline that flags alone would send to Dataflow. Every address that the command could
// use leads to a server that fails the test.
func dryRun(t *testing.T, flags ...string) *pipepb.Components {
	t.Helper()
	tripwire := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the dry run asked for %s %s%s", r.Method, r.Host, r.URL)
	}))
	defer tripwire.Close()
	cmd := self(t, "recbeam", slices.Concat(flags, launcherFlags, []string{"--dry_run", "--verbose"})...)
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "STORAGE_EMULATOR_HOST", "AWS_ENDPOINT_URL"} {
		cmd.Env = append(cmd.Env, name+"="+tripwire.URL)
	}
	cmd.Env = append(cmd.Env, "GCE_METADATA_HOST="+strings.TrimPrefix(tripwire.URL, "http://"))
	done := start(t, cmd).wait(t)
	if !strings.Contains(done.ok(t), "Dry run") || !strings.Contains(done.stderr, "JOB_TYPE_BATCH") {
		t.Fatalf("no batch job was printed:\n%s%s", done.stdout, done.stderr)
	}
	for line := range strings.Lines(done.stderr) {
		var model pipepb.Pipeline
		if prototext.Unmarshal([]byte(line), &model) == nil && model.Components != nil {
			return model.Components
		}
	}
	t.Fatalf("no pipeline was printed:\n%s", done.stderr)
	return nil
}

// parDo returns nil for any other kind of transform.
func parDo(t *testing.T, transform *pipepb.PTransform) *pipepb.ParDoPayload {
	if transform.GetSpec().GetUrn() != "beam:transform:pardo:v1" {
		return nil
	}
	payload := new(pipepb.ParDoPayload)
	if err := proto.Unmarshal(transform.Spec.Payload, payload); err != nil {
		t.Fatal(err)
	}
	return payload
}

func usesCoder(job *pipepb.Components, id, part string) bool {
	return id == part || slices.ContainsFunc(job.Coders[id].GetComponentCoderIds(), func(id string) bool { return usesCoder(job, id, part) })
}

// wantUnshuffledSplittableRead finds the splittable step under scope, and checks that what it emits is only
// ever the main input of a ParDo: never grouped, reshuffled, flattened or made a side input.
func wantUnshuffledSplittableRead(t *testing.T, job *pipepb.Components, scope string) {
	t.Helper()
	var coder string
	for _, transform := range job.Transforms {
		if strings.Contains(transform.UniqueName, scope) && parDo(t, transform).GetRestrictionCoderId() != "" {
			coder = job.Pcollections[transform.Outputs["i0"]].GetCoderId()
		}
	}
	if coder == "" {
		t.Fatalf("the job has no splittable step under %s", scope)
	}
	consumers := 0
	for _, transform := range job.Transforms {
		for _, input := range transform.Inputs {
			if transform.GetSpec().GetUrn() == "" || !usesCoder(job, job.Pcollections[input].CoderId, coder) {
				continue
			}
			consumers++
			if payload := parDo(t, transform); payload == nil || len(payload.SideInputs) > 0 {
				t.Errorf("records pass through %s, a %s", transform.UniqueName, transform.Spec.Urn)
			}
		}
	}
	if consumers == 0 {
		t.Error("nothing consumes the records")
	}
}

func TestLoadsDataflowJobSplitsTheReadAndShufflesNoRecords(t *testing.T) {
	job := dryRun(t, "--command=load", "--input=gs://bucket/absent-*", "--table=dataset.absent",
		"--write_disposition=truncate", "--salvage=true", "--max_bad_records=5", "--dead_letter=gs://bucket/bad")
	wantUnshuffledSplittableRead(t, job, "tfexample.ReadRows")
}

func TestExportsDataflowJobSplitsTheReadAndShufflesNoRecords(t *testing.T) {
	job := dryRun(t, "--command=export", "--table=dataset.absent", "--output=gs://bucket/out")
	wantUnshuffledSplittableRead(t, job, "bqio.Read")
}
