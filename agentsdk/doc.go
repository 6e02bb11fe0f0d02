// Package agentsdk puts an agent behind a hookweir router.
package agentsdk
