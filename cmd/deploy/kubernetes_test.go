//go:build deploy

package deploy

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/hookweir/hookweir/schema"
)

// startAPIServer returns a kubectl for a real API server, to which every warning is an error.
func startAPIServer(t *testing.T, dir string) func(args ...string) *exec.Cmd {
	t.Helper()
	token, key := schema.NewID(), dir+"/tls/key.pem"
	start(t, "etcd", exec.Command("etcd", "--data-dir="+dir+"/etcd"))
	start(t, "kube-apiserver", exec.Command("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--advertise-address="+gateway,
		"--tls-cert-file="+dir+"/tls/cert.pem", "--tls-private-key-file="+key, "--service-cluster-ip-range=10.48.0.0/24",
		"--service-account-issuer=test", "--service-account-key-file="+dir+"/tls/cert.pem", "--service-account-signing-key-file="+key,
		"--token-auth-file="+write(t, dir+"/tokens", token+",admin,1,system:masters")))
	kubectl := func(args ...string) *exec.Cmd {
		return exec.Command("kubectl", append([]string{
			"--kubeconfig=" + write(t, dir+"/kubeconfig", ""), "--cache-dir=" + dir + "/cache", "--server=https://127.0.0.1:6443",
			"--certificate-authority=" + dir + "/tls/ca.pem", "--token=" + token, "--namespace=hookweir", "--warnings-as-errors",
		}, args...)...)
	}
	await(t, func() *exec.Cmd { return kubectl("get", "--raw=/readyz") })
	return kubectl
}

// objects are what the API server holds.
type objects struct{ gjson.Result }

// data returns the entries of a Secret or a ConfigMap.
func (o objects) data(t *testing.T, name string) map[string]string {
	t.Helper()
	object, entries := o.Get(fmt.Sprintf(`#(metadata.name==%q)`, name)), map[string]string{}
	require.True(t, object.Exists(), name)
	for key, value := range object.Get("data").Map() {
		if entries[key] = value.Str; object.Get("kind").Str == "Secret" {
			decoded, err := base64.StdEncoding.DecodeString(value.Str)
			require.NoError(t, err)
			entries[key] = string(decoded)
		}
	}
	return entries
}

// pod sets a container up as a kubelet would.
func (o objects) pod(t *testing.T, name string, spec gjson.Result) *container {
	t.Helper()
	main := spec.Get("containers.0")
	c := newContainer(t, name, main.Get("image").Str)
	c.user = spec.Get("securityContext.runAsUser").Raw + ":" + spec.Get("securityContext.runAsGroup").Raw
	if args := main.Get("args"); args.Exists() {
		c.args = texts(args)
	}
	for _, variable := range main.Get("env").Array() {
		value := variable.Get("value").Str
		for earlier, text := range c.env {
			value = strings.ReplaceAll(value, "$("+earlier+")", text)
		}
		if from := variable.Get("valueFrom.secretKeyRef"); from.Exists() {
			value = o.data(t, from.Get("name").Str)[from.Get("key").Str]
		} else if variable.Get("valueFrom.fieldRef.fieldPath").Str == "metadata.name" {
			value = name
		}
		c.env[variable.Get("name").Str] = value
	}
	for _, mount := range main.Get("volumeMounts").Array() {
		path, volume := mount.Get("mountPath").Str, spec.Get(fmt.Sprintf(`volumes.#(name==%s)`, mount.Get("name").Raw))
		if source := volume.Get("configMap.name").Str + volume.Get("secret.secretName").Str; source != "" {
			for file, text := range o.data(t, source) {
				write(t, filepath.Join(c.root, path, file), text)
			}
			continue
		}
		run(t, "chown", "0:"+spec.Get("securityContext.fsGroup").Raw, c.volume(path))
		run(t, "chmod", "2775", filepath.Join(c.root, path))
	}
	return c
}

// awaitProbes asks from outside the pod, as a kubelet does.
func awaitProbes(t *testing.T, c *container, spec gjson.Result) {
	t.Helper()
	for _, probe := range []string{"startupProbe", "readinessProbe", "livenessProbe"} {
		get := spec.Get("containers.0." + probe + ".httpGet")
		port := spec.Get(fmt.Sprintf(`containers.0.ports.#(name==%s).containerPort`, get.Get("port").Raw))
		await(t, func() *exec.Cmd {
			return exec.Command("busybox", "wget", "-qO-", "-Yoff", "http://"+c.address+":"+port.Raw+get.Get("path").Str)
		})
	}
}

func TestKubernetes(t *testing.T) {
	dir := withSecrets(t)
	kubectl := startAPIServer(t, dir)
	must(t, kubectl("apply", "--validate=strict", "--kustomize", dir))
	_, err := try(kubectl("patch", "deployment/router", "--dry-run=server", `--patch={"spec":{"template":{"spec":{"hostPID":true}}}}`))
	require.ErrorContains(t, err, `PodSecurity "restricted`, "the pods were held to that standard")

	all := objects{gjson.Get(must(t, kubectl("get", "statefulsets,deployments,secrets,configmaps,services,poddisruptionbudgets", "--output=json")), "items")}
	pods, specs := map[string]*container{}, map[string]gjson.Result{}
	for _, workload := range all.Get("#(spec.template)#").Array() {
		selector := workload.Get("spec.selector.matchLabels|@ugly").Raw
		assert.Contains(t, texts(all.Get(`#(kind=="PodDisruptionBudget")#.spec.selector.matchLabels.@ugly`)), selector)
		for i := range workload.Get("spec.replicas").Int() {
			name := fmt.Sprintf("%s-%d", workload.Get("metadata.name"), i)
			specs[name] = workload.Get("spec.template.spec")
			pods[name] = all.pod(t, name, specs[name])
			for _, service := range all.Get(`#(kind=="Service")#`).Array() {
				if host := service.Get("metadata.name").Str; service.Get("spec.selector|@ugly").Raw == selector {
					if host == workload.Get("spec.serviceName").Str {
						host = name + "." + host
					}
					pods[name].callAlso(host + ".hookweir.svc")
				}
			}
		}
	}
	require.Len(t, pods, 5)
	for _, c := range pods {
		if strings.HasPrefix(c.name, "nats") {
			c.start()
		}
	}
	// A router that starts much earlier gives up, and only a kubelet would start it again.
	for _, name := range []string{"nats-0", "nats-1", "nats-2", "router-0", "router-1"} {
		if pods[name].process == nil {
			pods[name].start()
		}
		awaitProbes(t, pods[name], specs[name])
	}

	applyConfig(t, pods["router-0"])
	key := must(t, pods["router-1"].exec("hookweir", "keys", "create", "shop", "--role=agent"))
	assert.Contains(t, key, "@nats.hookweir.svc:4222")
	assertGuards(t, func(words ...string) *exec.Cmd {
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Env = []string{"HOME=" + t.TempDir(), "HOOKWEIR_URL=" + key, "HOOKWEIR_CA=" + dir + "/tls/ca.pem"}
		return cmd
	})
	assertServesHTTPS(t, "router.hookweir.svc:8470", dir+"/tls/ca.pem")
}
