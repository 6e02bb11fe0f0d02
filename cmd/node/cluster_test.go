package node_test

import (
	"testing"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
)

func TestAccessOnACluster(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t)
	nodetest.Start(t, "", cluster.Join)
	testAccess(t, nodetest.Start(t, guardedByService, cluster.Join))
}
