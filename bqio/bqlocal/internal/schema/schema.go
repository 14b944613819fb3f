// Package schema holds BigQuery's rules for table schemas: what is legal, and what may change.
package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	bq "google.golang.org/api/bigquery/v2"
)

const (
	maxColumns           = 10000
	maxDepth             = 15
	maxNameLength        = 300
	maxDescriptionLength = 1024
)

// Type is a column type. The numbers are stored in data folders, so new types go at the end.
type Type uint8

// The column types.
const (
	String Type = iota + 1
	Bytes
	Integer
	Float
	Boolean
	Timestamp
	Date
	Time
	DateTime
	Numeric
	BigNumeric
	Geography
	JSON
	Interval
	Range
	Record
)

// typeNames are the names that the REST API answers with, whichever alias it was given.
var typeNames = []string{
	"", "STRING", "BYTES", "INTEGER", "FLOAT", "BOOLEAN", "TIMESTAMP", "DATE", "TIME", "DATETIME",
	"NUMERIC", "BIGNUMERIC", "GEOGRAPHY", "JSON", "INTERVAL", "RANGE", "RECORD",
}

var typeAliases = map[string]Type{
	"INT64": Integer, "FLOAT64": Float, "BOOL": Boolean, "STRUCT": Record, "DECIMAL": Numeric, "BIGDECIMAL": BigNumeric,
}

func (t Type) String() string {
	if int(t) >= len(typeNames) {
		return fmt.Sprintf("type %d", uint8(t))
	}
	return typeNames[t]
}

func parseType(name string) Type {
	name = strings.ToUpper(name)
	if i := slices.Index(typeNames, name); i > 0 {
		return Type(i)
	}
	return typeAliases[name]
}

// Column is one validated column.
type Column struct {
	Name               string
	Type               Type
	Repeated, Required bool
	Fields             Schema // of a RECORD; a RANGE has the two fields start and end
	MaxLength          int64
	Precision, Scale   int64
	Default            string // a SQL expression
	Description        string
}

// Schema is a list of columns.
type Schema []Column

// Key folds a column name, as BigQuery compares names without regard to case.
func Key(name string) string { return strings.ToLower(name) }

// Index maps each column's Key to its position.
func (s Schema) Index() map[string]int {
	index := make(map[string]int, len(s))
	for i := range s {
		index[Key(s[i].Name)] = i
	}
	return index
}

// Parse validates a REST schema, which may be nil. It rewrites type and mode names in place to those that
// the service answers with.
func Parse(api *bq.TableSchema) (Schema, error) {
	if api == nil {
		return nil, nil
	}
	var count int
	return parseFields(api.Fields, 1, &count)
}

func parseFields(fields []*bq.TableFieldSchema, depth int, count *int) (Schema, error) {
	if *count += len(fields); *count > maxColumns {
		return nil, fmt.Errorf("too many fields: a table has at most %d, counting nested ones", maxColumns)
	}
	columns := make(Schema, 0, len(fields))
	seen := make(map[string]bool, len(fields))
	for _, f := range fields {
		if f == nil {
			return nil, errors.New("a field of the schema is null")
		}
		if err := checkName(f.Name); err != nil {
			return nil, fmt.Errorf("invalid field name %q: %w", f.Name, err)
		}
		if seen[Key(f.Name)] {
			return nil, fmt.Errorf("field %s already exists in schema", f.Name)
		}
		seen[Key(f.Name)] = true
		column, err := parseField(f, depth, count)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
		columns = append(columns, column)
	}
	return columns, nil
}

func parseField(f *bq.TableFieldSchema, depth int, count *int) (c Column, err error) {
	f.Mode = strings.ToUpper(f.Mode)
	c = Column{
		Name: f.Name, Type: parseType(f.Type), Repeated: f.Mode == "REPEATED", Required: f.Mode == "REQUIRED",
		MaxLength: f.MaxLength, Precision: f.Precision, Scale: f.Scale,
		Default: f.DefaultValueExpression, Description: f.Description,
	}
	switch {
	case c.Type == 0:
		return c, fmt.Errorf("invalid value for type: %q is not a valid value", f.Type)
	case !c.Repeated && !c.Required && f.Mode != "" && f.Mode != "NULLABLE":
		return c, fmt.Errorf("invalid value for mode: %q is not a valid value", f.Mode)
	case utf8.RuneCountInString(f.Description) > maxDescriptionLength:
		return c, fmt.Errorf("the description is longer than %d characters", maxDescriptionLength)
	case (c.Type == Record) != (len(f.Fields) > 0):
		return c, errors.New("a RECORD must have fields, and no other type may")
	case c.Type == Record && depth > maxDepth:
		return c, fmt.Errorf("records are nested more than %d levels deep", maxDepth)
	}
	f.Type = c.Type.String()
	switch c.Type {
	case Record:
		c.Fields, err = parseFields(f.Fields, depth+1, count)
	case Range:
		c.Fields, err = rangeFields(f.RangeElementType)
	}
	if err != nil {
		return c, err
	}
	return c, c.checkParameters()
}

func rangeFields(element *bq.TableFieldSchemaRangeElementType) (Schema, error) {
	if element != nil {
		if t := parseType(element.Type); t == Date || t == DateTime || t == Timestamp {
			element.Type = t.String()
			return Schema{{Name: "start", Type: t}, {Name: "end", Type: t}}, nil
		}
	}
	return nil, errors.New("a RANGE needs a rangeElementType of DATE, DATETIME or TIMESTAMP")
}

func (c *Column) checkParameters() error {
	if c.MaxLength < 0 || c.MaxLength > 0 && c.Type != String && c.Type != Bytes {
		return errors.New("maxLength must be positive, and is only for STRING and BYTES")
	}
	if c.Precision == 0 && c.Scale == 0 {
		return nil
	}
	maxScale, maxWhole := int64(9), int64(29)
	if c.Type == BigNumeric {
		maxScale, maxWhole = 38, 38
	} else if c.Type != Numeric {
		return errors.New("precision and scale are only for NUMERIC and BIGNUMERIC")
	}
	if c.Scale < 0 || c.Scale > maxScale || c.Precision < max(1, c.Scale) || c.Precision > c.Scale+maxWhole {
		return fmt.Errorf("%s(%d, %d) is out of range", c.Type, c.Precision, c.Scale)
	}
	return nil
}

var reservedPrefixes = []string{
	"_TABLE_", "_FILE_", "_PARTITION", "_ROW_TIMESTAMP", "__ROOT__", "_COLIDENTIFIER",
	"_CHANGE_SEQUENCE_NUMBER", "_CHANGE_TYPE", "_CHANGE_TIMESTAMP",
}

func checkName(name string) error {
	if name == "" || utf8.RuneCountInString(name) > maxNameLength {
		return fmt.Errorf("a name has 1 to %d characters", maxNameLength)
	}
	for _, prefix := range reservedPrefixes {
		if strings.HasPrefix(strings.ToUpper(name), prefix) {
			return fmt.Errorf("the prefix %s is reserved", prefix)
		}
	}
	for _, r := range name {
		flexible := unicode.In(r, unicode.L, unicode.N, unicode.Pc, unicode.Pd, unicode.M, unicode.White_Space)
		if !flexible && !strings.ContainsRune("&%=+:'<>#|", r) {
			return fmt.Errorf("the character %q is not allowed", r)
		}
	}
	return nil
}
