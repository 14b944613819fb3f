package rows

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	pr "google.golang.org/protobuf/reflect/protoreflect"

	"example.com/recbeam.git/bqio/bqlocal/internal/schema"
)

// ColumnDefault evaluates a column's default value expression, and returns nil for NULL. It knows plain
// literals and the CURRENT_ functions.
func ColumnDefault(c *schema.Column, now time.Time) (*Value, error) {
	expression := strings.TrimSpace(c.Default)
	if expression == "" || strings.EqualFold(expression, "NULL") {
		return nil, nil
	}
	if v, ok := evaluate(c, expression, now); ok && !c.Repeated {
		return &v, nil
	}
	return nil, fmt.Errorf("the local server cannot evaluate the default %q of the %s column %s: it knows plain literals "+
		"and CURRENT_DATE, CURRENT_TIME, CURRENT_DATETIME and CURRENT_TIMESTAMP", c.Default, typeName(c), c.Name)
}

func evaluate(c *schema.Column, expression string, now time.Time) (Value, bool) {
	upper := strings.ToUpper(expression)
	if strings.TrimSuffix(upper, "()") == "CURRENT_"+c.Type.String() {
		micros := now.UnixMicro()
		v, ok := map[schema.Type]int64{
			schema.Timestamp: micros, schema.DateTime: micros, schema.Date: micros / microsPerDay, schema.Time: micros % microsPerDay,
		}[c.Type]
		return Value{Int: v}, ok
	}
	switch c.Type {
	case schema.Integer:
		v, err := strconv.ParseInt(expression, 10, 64)
		return Value{Int: v}, err == nil
	case schema.Float:
		v, err := strconv.ParseFloat(expression, 64)
		return Value{Int: int64(math.Float64bits(v))}, err == nil
	case schema.Boolean:
		v, ok := map[string]int64{"FALSE": 0, "TRUE": 1}[upper]
		return Value{Int: v}, ok
	case schema.Record, schema.Range:
		return Value{}, false
	}
	if strings.HasPrefix(upper, c.Type.String()) { // a typed literal, such as DATE '2020-01-01'
		expression = strings.TrimSpace(expression[len(c.Type.String()):])
	}
	text, quoted := unquote(expression)
	f := Field{Column: c.Name, Type: c.Type, Precision: c.Precision, Scale: c.Scale, maxLength: c.MaxLength}
	v, err := f.convert(pr.StringKind, 0, []byte(text), new(scratch))
	return v, err == nil && (quoted || c.Type == schema.Numeric || c.Type == schema.BigNumeric)
}

// unquote reads a string literal that has no escapes.
func unquote(literal string) (string, bool) {
	if len(literal) < 2 || literal[0] != '\'' && literal[0] != '"' || literal[len(literal)-1] != literal[0] {
		return literal, false
	}
	text := literal[1 : len(literal)-1]
	return text, !strings.ContainsAny(text, `\`+literal[:1])
}

// CheckDefaults reports the first default value expression that ColumnDefault cannot evaluate.
func CheckDefaults(columns schema.Schema) error {
	for i := range columns {
		if _, err := ColumnDefault(&columns[i], time.Time{}); err != nil {
			return err
		}
		if err := CheckDefaults(columns[i].Fields); err != nil {
			return err
		}
	}
	return nil
}
