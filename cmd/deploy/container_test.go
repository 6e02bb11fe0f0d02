//go:build deploy

package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

const imageVersion = "v0.9.9"

var imagesBuilt bool

// buildImages builds the stand-ins, tagged with the versions in go.mod, and on them the shipped Dockerfile.
func buildImages(t *testing.T) {
	t.Helper()
	if imagesBuilt {
		return
	}
	build := func(tag string, args ...string) {
		run(t, "buildah", append([]string{"build", "--isolation=chroot", "--pull-never", "--format=docker", "--tag=" + tag}, args...)...)
	}
	minor := regexp.MustCompile(`^\d+\.\d+`).FindString
	run(t, "cp", "/bin/busybox", bin)
	for target, tag := range map[string]string{
		"alpine": "3", "nats": minor(server.VERSION) + "-alpine", "golang": minor(run(t, "go", "list", "-m", "-f", "{{.GoVersion}}")) + "-alpine",
	} {
		build(target+":"+tag, "--file=testdata/Dockerfile", "--target="+target, bin)
	}
	volume := func(setting, target string) string { return "--volume=" + run(t, "go", "env", setting) + ":" + target }
	build("hookweir", "--file="+root+"/deploy/Dockerfile", "--ignorefile="+root+"/deploy/Dockerfile.dockerignore", "--build-arg=VERSION="+imageVersion,
		volume("GOROOT", "/go/root:ro"), volume("GOMODCACHE", "/go/modules"), volume("GOCACHE", "/go/cache"), root)
	imagesBuilt = true
}

// container is a process in an image's files, with an address of its own.
type container struct {
	name, address string
	root          string
	user          string   // UID:GID
	args          []string // for the entry point
	env           map[string]string
	healthcheck   []string
	process       *exec.Cmd

	entrypoint []string
	t          *testing.T
}

var containers int

func texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, item.String())
	}
	return all
}

// newContainer returns a container with its image's settings, which others find by its name.
func newContainer(t *testing.T, name, image string) *container {
	t.Helper()
	buildImages(t)
	containers++
	config := gjson.Get(run(t, "buildah", "inspect", "--type=image", image), "Docker.config")
	c := &container{
		t: t, name: name, address: fmt.Sprintf("10.47.0.%d", containers+1), env: map[string]string{},
		root: run(t, "buildah", "mount", run(t, "buildah", "from", "--pull-never", image)), user: config.Get("User").Str,
		entrypoint: texts(config.Get("Entrypoint")), args: texts(config.Get("Cmd")), healthcheck: texts(config.Get("Healthcheck.Test")),
	}
	for _, setting := range texts(config.Get("Env")) {
		name, value, _ := strings.Cut(setting, "=")
		c.env[name] = value
	}
	run(t, "sh", "-ec", `
		ip netns add "$1"
		ip link add name "v$1" master bridge0 up type veth peer name eth0 netns "$1"
		ip -n "$1" address add "$1/24" dev eth0
		ip -n "$1" link set eth0 up
		ip -n "$1" link set lo up
		mount --bind "$2" "$2"`, "sh", c.address, c.root)
	for _, shared := range []string{"/etc/hosts", "/dev/null", "/proc"} {
		c.mount(shared, shared)
	}
	c.callAlso(name)
	return c
}

// callAlso gives the container another host name until the test ends.
func (c *container) callAlso(name string) {
	before := read(c.t, "/etc/hosts")
	write(c.t, "/etc/hosts", before+c.address+" "+name+"\n")
	c.t.Cleanup(func() { write(c.t, "/etc/hosts", before) })
}

func (c *container) mount(source, target string) {
	c.t.Helper()
	info, err := os.Stat(source)
	require.NoError(c.t, err)
	if target = filepath.Join(c.root, target); info.IsDir() {
		require.NoError(c.t, os.MkdirAll(target, 0o755))
	} else {
		write(c.t, target, "")
	}
	run(c.t, "mount", "--bind", source, target)
}

// volume keeps a directory writable, with the owner that the image gave it.
func (c *container) volume(target string) (path string) {
	path = filepath.Join(c.root, target)
	require.NoError(c.t, os.MkdirAll(path, 0o755))
	c.mount(path, target)
	return path
}

// exec prepares a command inside the container.
func (c *container) exec(words ...string) *exec.Cmd {
	enter := []string{"--net=/run/netns/" + c.address, "--root=" + c.root, "--wd=" + c.root}
	if uid, gid, named := strings.Cut(c.user, ":"); named {
		enter = append(enter, "--setuid="+uid, "--setgid="+gid)
	}
	cmd := exec.Command("nsenter", append(enter, words...)...)
	for name, value := range c.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// start runs the entry point, with only the volumes writable.
func (c *container) start() {
	c.t.Helper()
	run(c.t, "mount", "-o", "remount,bind,ro", c.root)
	c.process = c.exec(slices.Concat(c.entrypoint, c.args)...)
	start(c.t, c.name, c.process)
}

func (c *container) awaitHealthy() {
	c.t.Helper()
	require.Equal(c.t, "CMD", c.healthcheck[0])
	await(c.t, func() *exec.Cmd { return c.exec(c.healthcheck[1:]...) })
}

func fed(input string, cmd *exec.Cmd) *exec.Cmd {
	cmd.Stdin = strings.NewReader(input)
	return cmd
}
