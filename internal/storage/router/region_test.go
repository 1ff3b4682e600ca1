package router

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

func TestTheCatalogsRegionReachesS3(t *testing.T) {
	m := newMock(t, serveObject)
	for name, c := range map[string]struct {
		user, catalog       storage.Properties
		environment, region string
	}{
		"none":        {region: "us-east-1"},
		"Glue":        {user: storage.Properties{"glue.region": "cn-north-1"}, region: "cn-north-1"},
		"REST first":  {user: storage.Properties{"glue.region": "cn-north-1", "rest.signing-region": "af-south-1"}, region: "af-south-1"},
		"served":      {catalog: storage.Properties{"rest.signing-region": "af-south-1"}, region: "af-south-1"},
		"S3's own":    {user: storage.Properties{"glue.region": "cn-north-1"}, catalog: storage.Properties{"s3.region": "eu-west-1"}, region: "eu-west-1"},
		"environment": {user: storage.Properties{"glue.region": "cn-north-1"}, environment: "eu-west-2", region: "eu-west-2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("AWS_REGION", c.environment)
			backend := s3Route(t, overlay(s3At(m, "user"), c.user), &storage.Access{Properties: c.catalog})
			_, err := backend.Stat(t.Context(), "s3://bucket/key")
			require.NoError(t, err)
			_, region := signer(m.seen()[0])
			assert.Equal(t, c.region, region)
		})
	}
}

func TestAWrongRegionThatS3DoesNotCorrectHasARemedy(t *testing.T) {
	m := newMock(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<Error><Code>IllegalLocationConstraintException</Code></Error>", http.StatusBadRequest)
	})
	_, _, err := get(t, s3Route(t, s3At(m, "user"), &storage.Access{}), "s3://bucket/key", 0, 1)
	requireFault(t, fault.Damaged, err)
	assert.Contains(t, fault.Remedy(err), "s3.region")
}
