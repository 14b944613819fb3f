package load

import (
	"context"
	"fmt"
	"slices"

	"example.com/recbeam.git/bqio"
	"example.com/recbeam.git/internal/blob"
	"example.com/recbeam.git/internal/deadletter"
	"example.com/recbeam.git/transforms/tfexample"
)

// stagedAbove is the stored input past which one commit may not be enough. The limits are 1 TB and 10,000 streams;
// the margin is for compression, and for runners that split ranges further.
const stagedAbove = 100e9

// Prepare does the I/O that belongs before the job. It checks the table as [bqio.Check] does, whose errors it
// returns, and that no earlier dead letters would be overwritten.
//
// If cfg has no Schema and the table exists, the result has the table's, unless the table is to be replaced.
// If the input in buckets may pass the limits of one commit, the result has [bqio.WriteStaged].
func Prepare(ctx context.Context, cfg Config) (Config, error) {
	if err := bqio.Check(ctx, cfg.Table, cfg.writeOptions()...); err != nil {
		return cfg, err
	}
	if cfg.DeadLetter != "" {
		if err := deadletter.CheckUnused(ctx, cfg.DeadLetter); err != nil {
			return cfg, err
		}
	}
	if size, err := sizeInBuckets(ctx, cfg.Inputs); err != nil {
		return cfg, err
	} else if size > stagedAbove {
		cfg.Write = append(slices.Clone(cfg.Write), bqio.WriteStaged())
	}
	if cfg.Schema != nil || cfg.Disposition == Truncate {
		return cfg, nil
	}
	columns, err := bqio.TableSchema(ctx, cfg.Table, cfg.Write...)
	if err != nil || len(columns) == 0 {
		return cfg, err
	}
	schema, err := tfexample.SchemaOf(columns)
	if err != nil {
		return cfg, fmt.Errorf("table %s: %w", cfg.Table, err)
	}
	cfg.Schema = &schema
	return cfg, nil
}

// sizeInBuckets leaves local paths alone, since they may exist only on the workers.
func sizeInBuckets(ctx context.Context, inputs []string) (int64, error) {
	remote := slices.DeleteFunc(slices.Clone(inputs), blob.IsLocal)
	if len(remote) == 0 {
		return 0, nil
	}
	listing, err := blob.Match(ctx, remote)
	var size int64
	for _, file := range listing.Files {
		size += file.Size
	}
	return size, err
}
