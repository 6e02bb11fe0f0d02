package disk

import "golang.org/x/sys/windows"

// Space returns the bytes that are free for this user, and the size, of the
// volume that holds dir.
func Space(dir string) (free, total uint64, err error) {
	path, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(path, &free, &total, nil)
	}
	return free, total, err
}
