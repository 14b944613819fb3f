package bqio

import (
	"bytes"
	"fmt"
	"math/big"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
)

// checkCarried refuses a type whose numbers Beam would lose before they reach the sink. Its default coder skips
// unexported fields, and so turns a big.Rat into zero without an error.
func checkCarried(t reflect.Type) error {
	if coder.LookupCustomCoder(t) != nil || !holdsRat(t, map[reflect.Type]bool{}) || ratsSurvive() {
		return nil
	}
	return fmt.Errorf("%v holds a big.Rat, which Beam's default coder turns into 0; give the type a coder with beam.RegisterCoder, "+
		"or keep the number in a string and make its column NUMERIC with bqio.WriteSchema", t)
}

func holdsRat(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return holdsRat(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if (f.IsExported() || f.Anonymous) && f.Tag.Get("bigquery") != "-" && holdsRat(f.Type, seen) {
				return true
			}
		}
	}
	return t == reflect.TypeFor[big.Rat]()
}

// ratsSurvive reports whether the default coder has learnt about big.Rat, as from beam.RegisterSchemaProvider.
func ratsSurvive() bool {
	type probe struct{ Value *big.Rat }
	t, sent := reflect.TypeFor[probe](), probe{big.NewRat(1, 3)}
	var wire bytes.Buffer
	if beam.NewElementEncoder(t).Encode(sent, &wire) != nil {
		return false
	}
	decoded, err := beam.NewElementDecoder(t).Decode(&wire)
	got, _ := decoded.(probe)
	return err == nil && got.Value != nil && got.Value.Cmp(sent.Value) == 0
}
