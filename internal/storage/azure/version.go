package azure

import (
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
)

// serviceVersion is the first in which a listing can hold any name. The SDK would ask
// for its newest, which emulators and services that lag behind Azure refuse.
const serviceVersion = "2021-06-08"

// pinVersion is a step of the SDK's pipeline that runs before a request is signed.
type pinVersion struct{}

func (pinVersion) Do(request *policy.Request) (*http.Response, error) {
	// The SDK spells the header in lower case, which Header.Set would not replace.
	request.Raw().Header["x-ms-version"] = []string{serviceVersion}
	return request.Next()
}
