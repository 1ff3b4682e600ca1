# The deb and the rpm. scripts/release runs nfpm in a directory laid out as an archive is.
name: bergfs
arch: ${ARCH}
version: ${VERSION}
section: utils
maintainer: The bergfs maintainers
license: Apache-2.0
description: |-
  Mount an Apache Iceberg catalog as a read-only directory tree
  Every version of every table becomes plain files, for ls, cat, diff, rsync
  or any tool that reads files.
depends: [fuse3]
scripts:
  postinstall: ../reload-units
  postremove: ../reload-units
rpm:
  buildhost: localhost
contents:
  - {src: bergfs, dst: /usr/bin/bergfs}
  # mount(8) looks in /sbin, which on every rpm system is a link to /usr/sbin.
  - {src: /usr/bin/bergfs, dst: /sbin/mount.bergfs, type: symlink, file_info: {mode: 0777}, packager: deb}
  - {src: ../bin/bergfs, dst: /usr/sbin/mount.bergfs, type: symlink, file_info: {mode: 0777}, packager: rpm}
  - {src: systemd/bergfs@.service, dst: /usr/lib/systemd/system/bergfs@.service}
  - {src: systemd/bergfs-serve@.service, dst: /usr/lib/systemd/system/bergfs-serve@.service}
  - {dst: /etc/bergfs, type: dir}
  - {src: man/*.1.gz, dst: /usr/share/man/man1/}
  - {src: completions/bergfs.bash, dst: /usr/share/bash-completion/completions/bergfs}
  - {src: completions/bergfs.fish, dst: /usr/share/fish/vendor_completions.d/bergfs.fish}
  - {src: completions/_bergfs, dst: /usr/share/zsh/vendor-completions/_bergfs, packager: deb}
  - {src: completions/_bergfs, dst: /usr/share/zsh/site-functions/_bergfs, packager: rpm}
  - {src: docs/*.md, dst: /usr/share/doc/bergfs/}
  - {src: systemd/example.conf, dst: /usr/share/doc/bergfs/example.conf}
  - {src: systemd/example.serve.conf, dst: /usr/share/doc/bergfs/example.serve.conf}
  - {src: LICENSE, dst: /usr/share/doc/bergfs/copyright, packager: deb}
  - {src: LICENSE, dst: /usr/share/licenses/bergfs/LICENSE, type: license, packager: rpm}
