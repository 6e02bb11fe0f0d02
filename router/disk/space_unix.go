//go:build unix

package disk

import "golang.org/x/sys/unix"

// Space returns the bytes that are free for this user, and the size, of the
// file system that holds dir.
func Space(dir string) (free, total uint64, err error) {
	var stat unix.Statfs_t
	err = unix.Statfs(dir, &stat)
	return stat.Bavail * uint64(stat.Bsize), stat.Blocks * uint64(stat.Bsize), err
}
