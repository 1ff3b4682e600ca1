package hive

import (
	"slices"
	"strings"

	"bergfs/internal/fault"
)

// protection is a security layer of SASL's GSSAPI mechanism. A set of them is a
// mask of these bits (RFC 4752, section 3.3).
type protection byte

const (
	// authentication leaves the messages after the login as they are.
	authentication protection = 1
	// integrity signs each message.
	integrity protection = 2
	// privacy also encrypts it.
	privacy protection = 4
)

var strongestFirst = []protection{privacy, integrity, authentication}

// String returns Hadoop's name.
func (p protection) String() string {
	switch p {
	case privacy:
		return "privacy"
	case integrity:
		return "integrity"
	}
	return "authentication"
}

// parseProtections reads a list of Hadoop's or SASL's names. An empty one accepts any.
func parseProtections(list string) ([]protection, error) {
	if list == "" {
		return strongestFirst, nil
	}
	var parsed []protection
	for name := range strings.SplitSeq(strings.ToLower(list), ",") {
		switch strings.TrimSpace(name) {
		case "authentication", "auth":
			parsed = append(parsed, authentication)
		case "integrity", "auth-int":
			parsed = append(parsed, integrity)
		case "privacy", "auth-conf":
			parsed = append(parsed, privacy)
		default:
			return nil, fault.Invalid.Errorf("hadoop.rpc.protection has no level %q", name).
				WithRemedy("use authentication, integrity or privacy, or leave it out to take the strongest on offer")
		}
	}
	return parsed, nil
}

// chooseProtection returns the first of those accepted that is in the metastore's offer.
func chooseProtection(accepted []protection, offer protection) (protection, error) {
	isLacking := func(p protection) bool { return p&offer == 0 }
	common := slices.DeleteFunc(slices.Clone(accepted), isLacking)
	if len(common) > 0 {
		return common[0], nil
	}
	offered := slices.DeleteFunc(slices.Clone(strongestFirst), isLacking)
	if len(offered) == 0 {
		return 0, errMalformed
	}
	return 0, fault.Denied.Errorf("it offers the protection %s, and hadoop.rpc.protection asks for %s",
		joinProtections(offered), joinProtections(accepted)).
		WithRemedy("if that is enough, set -p hadoop.rpc.protection=%s; else change the metastore's", offered[0])
}

func joinProtections(protections []protection) string {
	var names []string
	for _, p := range protections {
		names = append(names, p.String())
	}
	return strings.Join(names, " or ")
}
