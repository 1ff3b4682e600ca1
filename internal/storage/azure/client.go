package azure

import (
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	lru "github.com/hashicorp/golang-lru/v2"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

// Settings are the properties that New reads.
var Settings = wire.Settings{
	Endpoint: wire.Names{"adls.account-host", "adls.blob-storage-authority", "adls.blob-storage-scheme"},
	// A connection string is a secret that brings its own endpoint, or else only an endpoint.
	IsEndpoint: IsEndpoint,
	Secrets: wire.Names{
		"adls.account-key", "adls.auth.shared-key.account.key", "adls.sas-token", "adls.sas-token.",
		"adls.connection-string", "adls.connection-string.", "adls.token", "adls.credential",
	},
	Account:  wire.Names{"adls.account-name", "adls.auth.shared-key.account.name"},
	Identity: wire.Names{"adls.tenant-id", "adls.client-id", "adls.client-secret", "adls.anon"},
}

// maxClients is more containers than one set of credentials is likely to span.
const maxClients = 256

type backend struct {
	properties storage.Properties
	// named holds the Blob hosts of the locations that the user gave.
	named map[string]bool
	// identity is the Entra credential, which is made when first needed.
	identity func() (azcore.TokenCredential, error)
	clients  *lru.Cache[place, *container.Client]
}

// New returns a backend for abfs, abfss, wasb and wasbs locations. Outside
// Azure's public cloud it contacts only the hosts that the properties or the
// named locations give.
func New(properties storage.Properties, named []storage.Location) (storage.Backend, error) {
	properties = spellOutCredential(properties)
	b := &backend{properties: properties, named: map[string]bool{}}
	for _, location := range named {
		if p, _ := locate(location); p.host != "" {
			b.named[p.host] = true
		}
	}
	b.identity = sync.OnceValues(func() (azcore.TokenCredential, error) { return newIdentity(properties) })
	var err error
	b.clients, err = lru.New[place, *container.Client](maxClients)
	return b, err
}

func (b *backend) container(location string) (client *container.Client, key string, err error) {
	p, key := locate(storage.Parse(location))
	client, ok := b.clients.Get(p)
	if !ok {
		if client, err = b.connect(p); err != nil {
			return nil, "", err
		}
		b.clients.Add(p, client)
	}
	return client, key, nil
}

func (b *backend) blob(location string) (*blob.Client, error) {
	client, key, err := b.container(location)
	if err != nil {
		return nil, err
	}
	// No blob has these names, which the SDK would resolve as a path.
	if wire.IsDirKey(key) || key == "." || key == ".." {
		return nil, wire.ErrMissing
	}
	return client.NewBlobClient(key), nil
}

func (b *backend) connect(p place) (*container.Client, error) {
	if err := wire.CheckBucket(p.container); err != nil {
		return nil, err
	}
	a, err := b.account(p.host)
	if err != nil {
		return nil, err
	}
	endpoint, err := wire.Endpoint("the Azure account's endpoint", a.endpoint)
	if err != nil {
		return nil, err
	}
	anonymous, err := wire.Bool(b.properties, false, "adls.anon")
	if err != nil {
		return nil, err
	}
	url := endpoint.String() + "/" + p.container
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport:       wire.Client,
		PerCallPolicies: []policy.Policy{pinVersion{}},
		Retry:           policy.RetryOptions{MaxRetries: -1},
		// Only a property can make the endpoint plain HTTP; abfs and wasb do not.
		InsecureAllowCredentialWithHTTP: true,
	}}
	switch {
	case anonymous:
		return container.NewClientWithNoCredential(url, options)
	case a.sas != "":
		return container.NewClientWithNoCredential(url+"?"+strings.TrimPrefix(a.sas, "?"), options)
	case a.key != "":
		key, err := container.NewSharedKeyCredential(a.name, a.key)
		if err != nil {
			return nil, fault.Invalid.Errorf("the Azure account key is not base64")
		}
		return container.NewClientWithSharedKeyCredential(url, key, options)
	case len(Settings.SecretsIn(b.properties)) > 0 && b.properties.First("adls.token", "adls.client-secret") == "":
		return nil, fault.Denied.Errorf("no key or SAS token was given for the Azure account %s", a.name).
			WithRemedy("set -p adls.account-name=%[1]s with its key, or -p adls.sas-token.%[1]s", a.name)
	}
	identity, err := b.identity()
	if err != nil {
		return nil, err
	}
	return container.NewClient(url, identity, options)
}
