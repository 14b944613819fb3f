package claimtest

// KV is an element or an output that has a key and a value.
type KV struct {
	Key, Value any
}

// An Option adjusts a check.
type Option func(*config)

type config struct {
	seed        uint64
	sideInputs  []any
	unpackers   []func(any) ([]any, bool)
	want        *outputs
	neverResume bool
}

func newConfig(opts []Option) config {
	cfg := config{seed: 1}
	for _, opt := range opts {
		opt(&cfg)
	}
	return cfg
}

// Records compares each output of type B by the records inside it, since a
// split moves the boundaries between batches. In a key-value output it applies
// to the value. unpack is called as the batch is emitted; it may return nil for
// an output that need not repeat, such as a tally for each bundle. Give the option
// once for each type.
func Records[B, R any](unpack func(B) []R) Option {
	return func(c *config) {
		c.unpackers = append(c.unpackers, func(output any) ([]any, bool) {
			batch, ok := output.(B)
			if !ok {
				return nil, false
			}
			var records []any
			for _, record := range unpack(batch) {
				records = append(records, record)
			}
			return records, true
		})
	}
}

// Want gives the records that the DoFn's first output must hold, in any order.
// Without it the unsplit run is taken to be right, so a DoFn that drops the same
// records under every schedule passes.
func Want[R any](records []R) Option {
	want := &outputs{}
	for _, record := range records {
		want.add(0, record)
	}
	return func(c *config) { c.want = want }
}

// SideInputs gives the DoFn's side inputs, in order. For an iterator, give a
// slice of its values, or of [KV].
func SideInputs(values ...any) Option {
	return func(c *config) { c.sideInputs = values }
}

// Seed chooses the random schedules. The default is 1.
func Seed(seed uint64) Option {
	return func(c *config) { c.seed = seed }
}

// NeverResume ignores a request to resume, as the direct runner does, so that
// the work left over counts as unclaimed.
func NeverResume() Option {
	return func(c *config) { c.neverResume = true }
}
