package s3

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// SignedBy returns a backend whose requests a catalog signs. It shares everything
// else with b, which must have been made with s3.anonymous=true.
func (b *backend) SignedBy(signer storage.Signer) storage.Backend {
	signed := *b
	signed.signer = signer
	return &signed
}

// signingClient has a request signed by a catalog, and then sends it.
type signingClient struct {
	next   s3.HTTPClient
	signer storage.Signer
	region string
	renew  bool
}

// Do shows the signer only the x-amz- headers, which S3 insists are signed, and
// which are the same in every request for an object. Range and the SDK's counters
// are added afterwards, so that one signature serves all ranges of the object.
func (c *signingClient) Do(request *http.Request) (*http.Response, error) {
	signed := request.Clone(request.Context())
	signed.Header = http.Header{}
	unsigned := http.Header{}
	for name, values := range request.Header {
		if strings.HasPrefix(strings.ToLower(name), "x-amz-") {
			signed.Header[name] = values
		} else {
			unsigned[name] = values
		}
	}
	// Signers never see a body, so this is the value that they sign.
	signed.Header.Set("X-Amz-Content-Sha256", "UNSIGNED-PAYLOAD")

	if err := c.signer.Sign(request.Context(), c.region, signed, c.renew); err != nil {
		return nil, signerFailure(err)
	}
	maps.Copy(unsigned, signed.Header)
	signed.Header = unsigned
	signed.Host = signed.URL.Host
	return c.next.Do(signed)
}

// signerFailure keeps the text, kind and remedy of a signer's error through the SDK.
func signerFailure(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	kind := fault.KindOf(err)
	if kind == fault.NotFound {
		// A table that has left its catalog is not a file that does not exist.
		return fault.Denied.Errorf("the catalog gave no signature: %s", err.Error()).WithRemedy("%s", fault.Remedy(err))
	}
	if kind == fault.Damaged && errors.Is(err, context.DeadlineExceeded) {
		kind = fault.Unavailable
	}
	return kind.Errorf("%w", err)
}
