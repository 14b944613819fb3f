package rows

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"

	pr "google.golang.org/protobuf/reflect/protoreflect"

	"example.com/recbeam.git/bqio/bqlocal/internal/schema"
)

var (
	powersOfTen = func() (powers [77]*big.Int) {
		for i := range powers {
			powers[i] = new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(i)), nil)
		}
		return powers
	}()
	// The exponent is short so that a literal cannot ask for a huge number.
	decimalLiteral = regexp.MustCompile(`^[+-]?(\d{1,200}\.?\d{0,200}|\.\d{1,200})([eE][+-]?\d{1,3})?$`)
)

// decimalShape returns a decimal type's digits after the point, and its width in bytes.
func decimalShape(t schema.Type) (scale int64, width int) {
	if t == schema.Numeric {
		return 9, 16
	}
	return 38, 32
}

func (f *Field) convertDecimal(kind pr.Kind, bits uint64, data []byte, s *scratch) (Value, error) {
	scale, width := decimalShape(f.Type)
	if !s.readDecimal(kind, bits, data, powersOfTen[scale]) {
		return Value{}, invalid(f.Type, data)
	}
	n := &s.n
	fits := f.Type == schema.BigNumeric || n.CmpAbs(powersOfTen[38]) < 0
	if f.Precision > 0 {
		unit := powersOfTen[scale-f.Scale]
		s.divideRounding(unit)
		fits = n.CmpAbs(powersOfTen[f.Precision]) < 0
		n.Mul(n, unit)
	}
	// In two's complement, a negative number is the inverse of the bits of -n-1.
	negative := n.Sign() < 0
	if negative {
		n.Not(n)
	}
	if !fits || n.BitLen() >= 8*width {
		return Value{}, fmt.Errorf("the %s value is out of range", f.Type)
	}
	out := n.FillBytes(s.buf[:width])
	slices.Reverse(out)
	if negative {
		invert(out)
	}
	return Value{Data: out}, nil
}

// readDecimal sets s.n to the wire value times one, which is the scaled form of 1.
func (s *scratch) readDecimal(kind pr.Kind, bits uint64, data []byte, one *big.Int) bool {
	switch kind {
	case pr.BytesKind:
		s.setLittleEndian(data)
		return len(data) > 0
	case pr.StringKind:
		if data = bytes.TrimSpace(data); !decimalLiteral.Match(data) {
			return false
		}
		if _, ok := s.rat.SetString(string(data)); !ok {
			return false
		}
	case pr.DoubleKind, pr.FloatKind:
		v := math.Float64frombits(bits)
		if kind == pr.FloatKind {
			v = float64(math.Float32frombits(uint32(bits)))
		}
		if s.rat.SetFloat64(v) == nil {
			return false
		}
	case pr.Uint64Kind:
		s.rat.SetUint64(bits)
	default:
		s.rat.SetInt64(integer(kind, bits))
	}
	s.n.Mul(s.rat.Num(), one)
	s.divideRounding(s.rat.Denom())
	return true
}

func (s *scratch) setLittleEndian(data []byte) {
	s.magnitude = append(s.magnitude[:0], data...)
	slices.Reverse(s.magnitude)
	negative := len(data) > 0 && s.magnitude[0] >= 0x80
	if negative {
		invert(s.magnitude)
	}
	s.n.SetBytes(s.magnitude)
	if negative {
		s.n.Not(&s.n)
	}
}

// divideRounding divides s.n by a positive number, rounding halves away from zero.
func (s *scratch) divideRounding(divisor *big.Int) {
	s.n.QuoRem(&s.n, divisor, &s.rest)
	if s.rest.Lsh(&s.rest, 1).CmpAbs(divisor) >= 0 {
		s.n.Add(&s.n, s.rest.SetInt64(int64(s.rest.Sign())))
	}
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

func decimalOf(t schema.Type, data []byte) *big.Rat {
	var s scratch
	s.setLittleEndian(data)
	scale, _ := decimalShape(t)
	return new(big.Rat).SetFrac(&s.n, powersOfTen[scale])
}
