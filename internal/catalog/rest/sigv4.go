package rest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"bergfs/internal/awsconfig"
	"bergfs/internal/storage"
)

// sigV4 signs requests with AWS Signature Version 4.
type sigV4 struct {
	v4              *v4.Signer
	credentials     aws.CredentialsProvider
	service, region string
}

func newSigV4(ctx context.Context, user storage.Properties) (*sigV4, error) {
	config, err := awsconfig.Load(ctx, user, "rest")
	if err != nil {
		return nil, err
	}
	return &sigV4{
		v4:          v4.NewSigner(),
		credentials: config.Credentials,
		service:     cmp.Or(user["rest.signing-name"], "execute-api"),
		region:      cmp.Or(user["rest.signing-region"], config.Region),
	}, nil
}

func (s *sigV4) sign(r *http.Request, body []byte) error {
	credentials, err := s.credentials.Retrieve(r.Context())
	if err != nil {
		return awsconfig.Classify(err)
	}
	// The signature takes the header, so a token moves to where Iceberg's servers expect it.
	if token := r.Header.Get("Authorization"); token != "" {
		r.Header.Set("Original-Authorization", token)
		r.Header.Del("Authorization")
	}
	sum := sha256.Sum256(body)
	hash := hex.EncodeToString(sum[:])
	r.Header.Set("X-Amz-Content-Sha256", hash)
	return s.v4.SignHTTP(r.Context(), credentials, r, hash, s.service, s.region, time.Now())
}
