#!/bin/sh
# Gathers the programs that workspaces borrow from the agent's image into the folder $1.
# Each comes with its own loader and libraries, so that it runs in any Linux image, musl and old glibc included.
set -eu
out=$1
tools=/leasehold/tools
mkdir -p "$out/lib" "$out/libexec" "$out/git-core" "$out/git" "$out/fallback"
cp -R "$(dirname "$0")/bin" "$out/"
cp "$(command -v busybox)" /etc/ssl/certs/ca-certificates.crt "$out/"
# Our scripts count on a shell that finds its commands inside itself.
PATH= "$out/busybox" sh -c 'mkfifo --help' 2>&1 | grep -q Usage

# borrow PROGRAM FOLDER [SHELL LINE]
borrow() {
  name=$(basename "$1")
  cp -L "$1" "$out/libexec/$name"
  ldd "$1" | grep -o '/[^ ]*' | xargs -I{} cp -L {} "$out/lib/"
  loader=$(ldd "$1" | grep -o '/ld-[^/ ]*' | head -n 1)
  printf '#!%s sh\n%s\nexec %s --library-path %s %s "$@"\n' \
    "$tools/busybox" "${3:-}" "$tools/lib$loader" "$tools/lib" "$tools/libexec/$name" >"$out/$2/$name"
  chmod +x "$out/$2/$name"
}

borrow /usr/sbin/sshd bin
borrow /usr/lib/openssh/sftp-server bin
for program in ssh ssh-keygen git-lfs; do borrow "/usr/bin/$program" fallback; done
mv "$out/bin/sudo" "$out/bin/keep-awake" "$out/fallback/"

borrow /usr/bin/git git "export GIT_EXEC_PATH=$tools/git-core GIT_TEMPLATE_DIR= PAGER=\${PAGER:-cat} EDITOR=\${EDITOR:-vi}
export GIT_SSL_CAINFO=\${GIT_SSL_CAINFO:-$tools/ca-certificates.crt}"
for program in git git-remote-http git-remote-https git-upload-pack git-receive-pack git-sh-i18n--envsubst; do
  borrow "/usr/lib/git-core/$program" git-core
done
for program in git-upload-pack git-receive-pack; do ln -sf git "$out/libexec/$program"; done
ln -sf git-remote-http "$out/libexec/git-remote-https"
cp /usr/lib/git-core/git-submodule /usr/lib/git-core/git-sh-setup /usr/lib/git-core/git-sh-i18n "$out/git-core/"

# What Node and its native modules need beyond the libraries above.
libraries=$(dirname /usr/lib/*-linux-gnu/libstdc++.so.6)
for name in libstdc++.so.6 libgcc_s.so.1 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1; do
  cp -L "$libraries/$name" "$out/lib/"
done

chmod -R a+rX "$out"
(cd "$out" && find . -type f | sort | xargs sha256sum | sha256sum) >"$out.version"
mv "$out.version" "$out/version"
