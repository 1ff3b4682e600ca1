//go:build servers

package serving

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtree"
)

func TestAPartnersDrop(t *testing.T) {
	t.Parallel()
	const feeds = `feeds:
  billing:
    table: shop.orders
    select: order_id
    split: ordered_at_day
    as: {format: csv, header: false}
    file: ORDERS_{split:%Y%m%d}.txt
  people:
    table: shop.customers
`
	s := serve(t, e2e.Warehouse, []string{"billing"}, "--feeds", testtree.FeedsFile(t, feeds))
	partner := openSSH{server: s}
	assert.Equal(t, [][]string{{"billing/"}}, partner.list(t, []string{"/"}))
	for _, command := range []string{"ls people", "ls shop", "put key.pub billing/key"} {
		assert.NotZero(t, partner.commands(t, command).Status, command)
	}

	orders := len(testcorpus.AnswerFor(t, testcorpus.Orders).CurrentRows)
	for name, pull := range map[string]func(into string) e2e.Result{
		"sftp get -R": func(into string) e2e.Result { return partner.commands(t, "get -R billing/current "+into+"/drop") },
		"sftp get *": func(into string) e2e.Result {
			return partner.commands(t, "lmkdir "+into+"/drop", "get billing/current/* "+into+"/drop")
		},
		"scp": func(into string) e2e.Result {
			return s.run(t, "scp", append(s.sshOptions(), "-r", sshLogin+":billing/current/", into+"/drop")...)
		},
		"lftp": func(into string) e2e.Result {
			return lftp{server: s}.batch(t, s.script(t, []string{"mirror /billing/current " + into + "/drop"}, asItIs))
		},
		"rclone": func(into string) e2e.Result {
			return rclone{server: s}.call(t, "copy", ":s3:bergfs/billing/current", into+"/drop")
		},
	} {
		into := t.TempDir()
		result := pull(into)
		require.Zero(t, result.Status, "%s: %s", name, result.Stderr)
		// The copy is as read-only as the tree, and has to be removed.
		rows := e2e.Shell(t, into+"/drop", "chmod u+w .; sha256sum --quiet --strict --check SHA256SUMS; cat ORDERS_2026*.txt")
		assert.Len(t, e2e.Lines(rows), orders, name)
	}
	assert.Contains(t, s.log(t), "protocol=sftp client=127.0.0.1 user=alice operation=open path=/billing/current/SHA256SUMS result=ok")
}

func TestTheHostKeyOutlastsARestart(t *testing.T) {
	t.Parallel()
	s := serveAll(t, e2e.Warehouse)
	require.Zero(t, openSSH{server: s}.commands(t, "ls").Status)
	known := strings.Fields(s.succeed(t, "ssh-keygen", "-l", "-f", s.path("known_hosts")))[1]
	assert.Contains(t, s.log(t), "host key "+known+" from "+s.path(".local/state/bergfs/ssh_host_key"))

	s.stop()
	s.start(t, e2e.Warehouse, "--users", s.path("users.yaml"))
	assert.Zero(t, openSSH{server: s}.commands(t, "ls").Status)

	s.stop()
	s.succeed(t, "ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", s.path("other"))
	s.start(t, e2e.Warehouse, "--users", s.path("users.yaml"), "--sftp-host-key", s.path("other"))
	assert.Contains(t, openSSH{server: s}.commands(t, "ls").Stderr, "Host key verification failed")
}

func TestThePrintedSecretsLogIn(t *testing.T) {
	t.Parallel()
	s := &server{dir: t.TempDir()}
	s.start(t, e2e.Warehouse)
	printed := func(pattern string) []string {
		match := regexp.MustCompile(pattern).FindStringSubmatch(s.log(t))
		require.NotNil(t, match, s.log(t))
		return match
	}
	const count = "shop/orders/rows/current/count.txt"

	keys := printed(`export AWS_ACCESS_KEY_ID=(\S+) AWS_SECRET_ACCESS_KEY=(\S+) AWS_REGION=(\S+)\n  aws --endpoint-url (\S+)`)
	signing := []string{"--disable", "--silent", "--fail", "--aws-sigv4", "aws:amz:" + keys[3] + ":s3", "--user", keys[1] + ":" + keys[2]}
	assert.Equal(t, "44\n", s.succeed(t, "curl", append(signing, keys[4]+"/bergfs/"+count)...))
	assert.Contains(t, s.succeed(t, "curl", append(signing, keys[4]+"/bergfs?prefix=shop/&delimiter=/")...), "<Prefix>shop/orders/</Prefix>")

	login := printed(`(sftp -P \d+ \S+) +# password: (\S+)`)
	s.write(t, "askpass", "#!/bin/sh\necho "+login[2]+"\n")
	const options = " -F /dev/null -o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no -o PreferredAuthentications=password"
	command := strings.Replace(login[1], "sftp", "sftp"+options, 1) + ":" + count
	s.succeed(t, "sh", "-c", "chmod +x askpass; SSH_ASKPASS=./askpass SSH_ASKPASS_REQUIRE=force "+command)
	assert.Equal(t, "44\n", string(e2e.Read(t, s.path("count.txt"))))
}
