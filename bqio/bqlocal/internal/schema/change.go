package schema

import (
	"fmt"
	"slices"

	bq "google.golang.org/api/bigquery/v2"
)

// CheckUpdate reports why tables.patch may not turn old into updated: columns may be added, unless REQUIRED,
// and REQUIRED may be relaxed.
func CheckUpdate(old, updated Schema) error {
	index := updated.Index()
	for _, was := range old {
		i, ok := index[Key(was.Name)]
		if !ok {
			return fmt.Errorf("field %s is missing in new schema", was.Name)
		}
		delete(index, Key(was.Name))
		now := updated[i]
		if err := checkSameShape(was, now); err != nil {
			return err
		}
		if now.Required && !was.Required {
			return fmt.Errorf("field %s has changed mode from NULLABLE to REQUIRED", was.Name)
		}
		if err := CheckUpdate(was.Fields, now.Fields); err != nil {
			return fmt.Errorf("in %s: %w", was.Name, err)
		}
	}
	for _, c := range updated {
		if _, added := index[Key(c.Name)]; added && c.Required && len(old) > 0 {
			return fmt.Errorf("cannot add required fields to an existing schema (field: %s)", c.Name)
		}
	}
	return nil
}

func checkSameShape(was, now Column) error {
	switch {
	case was.Type != now.Type:
		return fmt.Errorf("field %s has changed type from %s to %s", was.Name, was.Type, now.Type)
	case was.Repeated != now.Repeated:
		return fmt.Errorf("field %s has changed mode from %s to %s", was.Name, was.mode(), now.mode())
	case was.Type == Range && was.Fields[0].Type != now.Fields[0].Type:
		return fmt.Errorf("field %s has changed its range element type", was.Name)
	}
	return nil
}

func (c *Column) mode() string {
	switch {
	case c.Repeated:
		return "REPEATED"
	case c.Required:
		return "REQUIRED"
	}
	return "NULLABLE"
}

// UpdateOptions are a job's schemaUpdateOptions.
type UpdateOptions struct{ Add, Relax bool }

// Merge returns the schema that a table has once a job has added rows of the source schema to it, matching
// columns by name. Both must have passed Parse, and neither is changed.
func Merge(table, source []*bq.TableFieldSchema, allow UpdateOptions) ([]*bq.TableFieldSchema, error) {
	merged := make([]*bq.TableFieldSchema, len(table))
	unmatched := make(map[string]*bq.TableFieldSchema, len(source))
	for _, f := range source {
		unmatched[Key(f.Name)] = f
	}
	for i, f := range table {
		var err error
		if merged[i], err = mergeField(*f, unmatched[Key(f.Name)], allow); err != nil {
			return nil, err
		}
		delete(unmatched, Key(f.Name))
	}
	for _, f := range source {
		if unmatched[Key(f.Name)] == nil {
			continue
		}
		if !allow.Add {
			return nil, fmt.Errorf("cannot add fields (field: %s)", f.Name)
		}
		added := *f
		if added.Mode == "REQUIRED" {
			added.Mode = "NULLABLE"
		}
		merged = append(merged, &added)
	}
	return merged, nil
}

// mergeField leaves a REQUIRED column as it is when the source has it: whether NULLs arrive is for the
// caller to find out from the rows.
func mergeField(f bq.TableFieldSchema, source *bq.TableFieldSchema, allow UpdateOptions) (*bq.TableFieldSchema, error) {
	if f.Mode == "REQUIRED" && allow.Relax && (source == nil || source.Mode != "REQUIRED") {
		f.Mode = "NULLABLE"
	}
	if source == nil {
		if f.Mode == "REQUIRED" {
			return nil, fmt.Errorf("required field %s is missing in new schema", f.Name)
		}
		return &f, nil
	}
	if err := checkSameShape(shapeOf(&f), shapeOf(source)); err != nil {
		return nil, err
	}
	var err error
	f.Fields, err = Merge(f.Fields, source.Fields, allow)
	return &f, err
}

func shapeOf(f *bq.TableFieldSchema) Column {
	c := Column{Name: f.Name, Type: parseType(f.Type), Repeated: f.Mode == "REPEATED", Required: f.Mode == "REQUIRED"}
	if c.Type == Range {
		c.Fields = Schema{{Type: parseType(f.RangeElementType.Type)}}
	}
	return c
}

// AsQueryResult returns the schema of a query that selects fields. It keeps only names, types and
// repetition: descriptions, defaults, type parameters and REQUIRED do not pass through a query.
func AsQueryResult(fields []*bq.TableFieldSchema) []*bq.TableFieldSchema {
	result := slices.Clone(fields)
	for i, f := range fields {
		result[i] = &bq.TableFieldSchema{
			Name: f.Name, Type: f.Type, Mode: "NULLABLE", RangeElementType: f.RangeElementType, Fields: AsQueryResult(f.Fields),
		}
		if f.Mode == "REPEATED" {
			result[i].Mode = f.Mode
		}
	}
	return result
}
