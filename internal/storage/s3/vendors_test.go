package s3

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVendorsEndpointsGiveARegionAndVirtualHosts(t *testing.T) {
	for endpoint, region := range map[string]string{
		"https://oss-cn-hangzhou.aliyuncs.com":              "cn-hangzhou",
		"https://s3.oss-eu-central-1-internal.aliyuncs.com": "eu-central-1",
		"https://cos.ap-beijing.myqcloud.com":               "ap-beijing",
		"https://obs.cn-north-4.myhuaweicloud.com:443":      "cn-north-4",
		"https://cos.ap-beijing.myqcloud.com.example.test":  "",
		"http://minio:9000":                                 "",
	} {
		assert.Equal(t, region, vendorRegion(endpoint))
		a, err := readAddressing(nil, endpoint)
		require.NoError(t, err)
		assert.Equal(t, region == "", a.usesPaths, endpoint)
	}
}
