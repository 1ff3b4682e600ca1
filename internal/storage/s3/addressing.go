package s3

import (
	"net"
	"net/url"
	"slices"

	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

// addressing says whether a bucket goes in a URL's path or in its host's name.
type addressing struct {
	usesPaths bool
	// isGuess is set when no property chose.
	isGuess bool
	// hasHostName is false for an endpoint that is an IP address, which allows only paths.
	hasHostName bool
}

// readAddressing defaults to paths on a private endpoint, since few have a DNS
// name for each bucket.
func readAddressing(properties storage.Properties, endpoint string) (addressing, error) {
	a := addressing{
		isGuess:     properties["s3.path-style-access"] == "",
		hasHostName: net.ParseIP(hostOf(endpoint)) == nil,
	}
	isVirtual, err := wire.Bool(properties, false, "s3.force-virtual-addressing")
	if isVirtual || err != nil {
		return a, err
	}
	isPrivate := endpoint != "" && vendorRegion(endpoint) == ""
	a.usesPaths, err = wire.Bool(properties, isPrivate, "s3.path-style-access")
	return a, err
}

func hostOf(endpoint string) string {
	parsed, err := url.Parse(endpoint)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

// refusesPaths knows how Alibaba's, Tencent's and Huawei's stores ask for a virtual host.
func refusesPaths(err error) bool {
	codes := []string{"SecondLevelDomainForbidden", "PathStyleDomainForbidden", "VirtualHostDomainRequired"}
	return slices.Contains(codes, codeOf(err))
}
