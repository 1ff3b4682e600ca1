package kerberos

import (
	"cmp"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/types"

	"bergfs/internal/fault"
)

const useFileCache = "set KRB5CCNAME to FILE:PATH, and run kinit; or name a keytab with -p kerberos.keytab"

// cacheType matches the start of a name such as KEYRING:persistent:1000.
var cacheType = regexp.MustCompile(`^[A-Z]+:`)

func ticketsFromCache(cache string) (*credentials.CCache, error) {
	cache = cmp.Or(cache, os.Getenv("KRB5CCNAME"), "/tmp/krb5cc_"+strconv.Itoa(os.Getuid()))
	cache = strings.TrimPrefix(cache, "FILE:")
	if cacheType.MatchString(cache) {
		return nil, fault.Denied.Errorf("the Kerberos cache %s is not a file, so it cannot be read", cache).WithRemedy(useFileCache)
	}
	tickets, err := loadCache(cache)
	if err != nil {
		return nil, fault.Denied.Errorf("there is no Kerberos ticket in the file %s", cache).WithRemedy(useFileCache)
	}
	end := expiry(tickets)
	if !end.IsZero() && time.Now().After(end) {
		return nil, fault.Denied.Errorf("the Kerberos ticket in %s expired at %s", cache, end.UTC().Format(time.RFC3339)).
			WithRemedy("run kinit; a mount finds the new ticket by itself")
	}
	return tickets, nil
}

// loadCache survives the library's panic on a short file.
func loadCache(path string) (_ *credentials.CCache, err error) {
	defer fault.Recover(&err)
	return credentials.LoadCCache(path)
}

// expiry is when the ticket that gets other tickets ends, or zero if there is none.
func expiry(tickets *credentials.CCache) time.Time {
	granter := types.NewPrincipalName(nametype.KRB_NT_SRV_INST, "krbtgt/"+tickets.GetClientRealm())
	if ticket, ok := tickets.GetEntry(granter); ok {
		return ticket.EndTime
	}
	return time.Time{}
}
