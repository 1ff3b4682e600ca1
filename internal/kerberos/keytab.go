package kerberos

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	krb "github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"

	"bergfs/internal/fault"
)

// ticketsFromKeytab does what kinit -k does, into memory. The library's own login would
// leave a goroutine behind for each connection, to renew a ticket that nobody uses.
func ticketsFromKeytab(path, principal string) (*credentials.CCache, error) {
	path = strings.TrimPrefix(path, "FILE:")
	keys, err := loadKeytab(path)
	if err != nil {
		return nil, err
	}
	user, err := chooseUser(keys, path, principal)
	if err != nil {
		return nil, err
	}
	config, err := loadConfig()
	if err != nil {
		return nil, err
	}
	// Active Directory does not negotiate FAST.
	client := krb.NewWithKeytab(user.name, user.realm, keys, config, krb.DisablePAFXFAST(true))
	request, err := messages.NewASReqForTGT(user.realm, config, client.Credentials.CName())
	if err != nil {
		return nil, explainKeytabLogin(err, user.String(), path)
	}
	// The KDC must not choose a cipher for which the keytab has no key.
	request.ReqBody.EType = slices.DeleteFunc(slices.Clone(request.ReqBody.EType), func(cipher int32) bool {
		_, _, err := keys.GetEncryptionKey(client.Credentials.CName(), user.realm, 0, cipher)
		return err != nil
	})
	reply, err := client.ASExchange(user.realm, request, 0)
	if err != nil {
		return nil, explainKeytabLogin(err, user.String(), path)
	}
	return cacheOf(reply)
}

// loadKeytab quotes none of the library's errors about the content, as they hold its bytes.
func loadKeytab(path string) (*keytab.Keytab, error) {
	keys, err := parseKeytab(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fault.Denied.Errorf("cannot read the keytab: %w", cause).WithRemedy("name a readable file with -p kerberos.keytab")
	}
	if err != nil || len(keys.Entries) == 0 {
		return nil, fault.Denied.Errorf("%s is not a keytab, or holds no key", path).WithRemedy("check it with `klist -k`")
	}
	return keys, nil
}

// parseKeytab survives the library's panic on a damaged file.
func parseKeytab(path string) (_ *keytab.Keytab, err error) {
	defer fault.Recover(&err)
	return keytab.Load(path)
}

type user struct{ name, realm string }

func (u user) String() string { return u.name + "@" + u.realm }

// chooseUser finds a principal, whose realm may be left out, in a keytab.
func chooseUser(keys *keytab.Keytab, path, principal string) (user, error) {
	host, _ := os.Hostname() // without it, a principal with _HOST is reported as missing
	principal = OnHost(principal, host)
	var held []string
	for _, entry := range keys.Entries {
		u := user{name: strings.Join(entry.Principal.Components, "/"), realm: entry.Principal.Realm}
		if principal == "" || principal == u.name || principal == u.String() {
			return u, nil
		}
		held = append(held, u.String())
	}
	slices.Sort(held)
	return user{}, fault.Denied.Errorf("the keytab %s has no key for %q", path, principal).
		WithRemedy("set -p kerberos.principal to one that it has: %.300s", strings.Join(slices.Compact(held), ", "))
}

func cacheOf(reply messages.ASRep) (*credentials.CCache, error) {
	encoded, err := reply.Ticket.Marshal()
	if err != nil {
		return nil, fault.Denied.Errorf("the Kerberos KDC gave a ticket that cannot be used: %w", err).WithRemedy("run kinit instead")
	}
	ticket := &credentials.Credential{
		Ticket:    encoded,
		Key:       reply.DecryptedEncPart.Key,
		AuthTime:  reply.DecryptedEncPart.AuthTime,
		StartTime: reply.DecryptedEncPart.StartTime,
		EndTime:   reply.DecryptedEncPart.EndTime,
	}
	ticket.Server.Realm = reply.Ticket.Realm
	ticket.Server.PrincipalName = reply.Ticket.SName
	cache := &credentials.CCache{Credentials: []*credentials.Credential{ticket}}
	cache.DefaultPrincipal.Realm = reply.CRealm
	cache.DefaultPrincipal.PrincipalName = reply.CName
	return cache, nil
}
