// Package failures reproduces five errors of Apache Beam's Java and Python SDKs
// as Go pipelines, and shows each one fixed.
//
// A failure has several scenarios, and a scenario two forms that meet the same
// provocation. The broken form goes wrong by the real mechanism: a tracker
// refuses a claim, or a local BigQuery server answers over gRPC. The fixed form
// gives exactly the expected rows or, where no program could, stops with an error
// that names the cause. A run that was not provoked counts as a mismatch.
//
// The scenarios are in the files named after their failures. The pages under
// docs/failures explain them.
package failures
