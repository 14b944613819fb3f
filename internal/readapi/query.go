package readapi

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cloud.google.com/go/bigquery"

	"example.com/recbeam.git/internal/bqclient"
)

// Query runs GoogleSQL in a project, and returns the temporary table in which BigQuery keeps the result for about a
// day. If ctx ends first, it asks BigQuery to cancel the job.
func Query(ctx context.Context, e bqclient.Endpoints, project, sql string) (bqclient.Table, error) {
	client, err := bqclient.NewREST(ctx, e, project)
	if err != nil {
		return bqclient.Table{}, err
	}
	defer client.Close()
	result, err := runQuery(ctx, client, sql)
	if refusal, ok := errors.AsType[*bigquery.Error](err); ok {
		return bqclient.Table{}, fmt.Errorf("the query failed: %s", refusal.Message)
	} else if err != nil {
		return bqclient.Table{}, fmt.Errorf("the query failed: %w", bqclient.Briefly(err))
	}
	return bqclient.Table{Project: result.ProjectID, Dataset: result.DatasetID, Name: result.TableID}, nil
}

func runQuery(ctx context.Context, client *bigquery.Client, sql string) (*bigquery.Table, error) {
	// The client library would retry an unreachable server for ever.
	start, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	job, err := client.Query(sql).Run(start)
	if err != nil {
		return nil, err
	}
	defer func() {
		if ctx.Err() != nil {
			grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
			defer cancel()
			_ = job.Cancel(grace) // The caller hears of the interruption either way.
		}
	}()
	status, err := job.Wait(ctx)
	if err != nil {
		return nil, err
	}
	if err := status.Err(); err != nil {
		return nil, err
	}
	// Only the finished job is sure to name its destination.
	if job, err = client.JobFromProject(ctx, job.ProjectID(), job.ID(), job.Location()); err != nil {
		return nil, err
	}
	config, err := job.Config()
	if err != nil {
		return nil, err
	}
	if query, ok := config.(*bigquery.QueryConfig); ok && query.Dst != nil {
		return query.Dst, nil
	}
	return nil, errors.New("it gave no table of results; use a single SELECT statement")
}
