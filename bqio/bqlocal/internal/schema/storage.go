package schema

import (
	"fmt"
	"strings"

	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
)

var storageTypes = map[Type]storagepb.TableFieldSchema_Type{
	String: storagepb.TableFieldSchema_STRING, Bytes: storagepb.TableFieldSchema_BYTES,
	Integer: storagepb.TableFieldSchema_INT64, Float: storagepb.TableFieldSchema_DOUBLE,
	Boolean: storagepb.TableFieldSchema_BOOL, Timestamp: storagepb.TableFieldSchema_TIMESTAMP,
	Date: storagepb.TableFieldSchema_DATE, Time: storagepb.TableFieldSchema_TIME,
	DateTime: storagepb.TableFieldSchema_DATETIME, Numeric: storagepb.TableFieldSchema_NUMERIC,
	BigNumeric: storagepb.TableFieldSchema_BIGNUMERIC, Geography: storagepb.TableFieldSchema_GEOGRAPHY,
	JSON: storagepb.TableFieldSchema_JSON, Interval: storagepb.TableFieldSchema_INTERVAL,
	Range: storagepb.TableFieldSchema_RANGE, Record: storagepb.TableFieldSchema_STRUCT,
}

// Proto returns the schema in the Storage API's form.
func (s Schema) Proto() *storagepb.TableSchema {
	out := &storagepb.TableSchema{}
	for _, c := range s {
		f := &storagepb.TableFieldSchema{
			Name: c.Name, Type: storageTypes[c.Type], Description: c.Description,
			Mode:      storagepb.TableFieldSchema_Mode(storagepb.TableFieldSchema_Mode_value[c.mode()]),
			MaxLength: c.MaxLength, Precision: c.Precision, Scale: c.Scale, DefaultValueExpression: c.Default,
		}
		if c.Type == Range {
			f.RangeElementType = &storagepb.TableFieldSchema_FieldElementType{Type: storageTypes[c.Fields[0].Type]}
		} else {
			f.Fields = c.Fields.Proto().Fields
		}
		out.Fields = append(out.Fields, f)
	}
	return out
}

// Select returns the columns that paths name, such as "a" or "a.b", in table order. No paths means all.
func (s Schema) Select(paths []string) (Schema, error) {
	if len(paths) == 0 {
		return s, nil
	}
	index := s.Index()
	whole := make(map[int]bool)
	parts := make(map[int][]string)
	for _, path := range paths {
		name, rest, nested := strings.Cut(path, ".")
		i, ok := index[Key(name)]
		switch {
		case !ok || nested && s[i].Type != Record:
			return nil, fmt.Errorf("the selected field %q does not exist in the table schema", path)
		case nested:
			parts[i] = append(parts[i], rest)
		default:
			whole[i] = true
		}
	}
	var selected Schema
	for i, c := range s {
		fields, err := c.Fields.Select(parts[i])
		if err != nil {
			return nil, fmt.Errorf("in %s: %w", c.Name, err)
		}
		if !whole[i] {
			c.Fields = fields
		}
		if whole[i] || parts[i] != nil {
			selected = append(selected, c)
		}
	}
	return selected, nil
}
