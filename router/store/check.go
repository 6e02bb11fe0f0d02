package store

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// check refuses a stream whose settings would break a promise: somebody else
// may have made it, or changed it since.
func check(want, have jetstream.StreamConfig) error {
	if err := checkFormat(have.Name, have.Metadata); err != nil {
		return err
	}
	var faults []string
	note := func(wrong bool, setting string, is, mustBe any) {
		if wrong {
			faults = append(faults, fmt.Sprintf("%s is %v, and must be %v", setting, is, mustBe))
		}
	}
	off := func(setting string, wanted, set bool) { note(set && !wanted, setting, "set", "unset") }
	on := func(setting string, wanted, set bool) { note(wanted && !set, setting, "unset", "set") }

	note(have.Replicas < want.Replicas, "num_replicas", have.Replicas, want.Replicas)
	note(have.Retention != want.Retention, "retention", have.Retention, want.Retention)
	note(!slices.Equal(have.Subjects, want.Subjects), "subjects", have.Subjects, want.Subjects)
	off("no_ack", want.NoAck, have.NoAck)
	off("sealed", want.Sealed, have.Sealed)
	off("sources", want.Sources != nil, have.Sources != nil)
	off("subject_transform", want.SubjectTransform != nil, have.SubjectTransform != nil)
	if want.Metadata[DerivedKey] == "" { // what can be rebuilt may be limited
		note(have.Storage != want.Storage, "storage", have.Storage, want.Storage)
		note(have.Discard != want.Discard, "discard", have.Discard, want.Discard)
		note(have.Duplicates < want.Duplicates, "duplicate_window", have.Duplicates, want.Duplicates)
		note(have.PersistMode != want.PersistMode, "persist_mode", "async", "default")
		note(have.MaxAge > 0 && want.MaxAge <= 0, "max_age", have.MaxAge, "unlimited")
		note(have.MaxMsgs > 0 && want.MaxMsgs <= 0, "max_msgs", have.MaxMsgs, "unlimited")
		note(have.MaxBytes > 0 && want.MaxBytes <= 0, "max_bytes", have.MaxBytes, "unlimited")
		note(have.MaxMsgSize > 0 && want.MaxMsgSize <= 0, "max_msg_size", have.MaxMsgSize, "unlimited")
		note(have.MaxMsgsPerSubject > 0 && want.MaxMsgsPerSubject <= 0, "max_msgs_per_subject", have.MaxMsgsPerSubject, "unlimited")
		off("allow_rollup_hdrs", want.AllowRollup, have.AllowRollup)
		off("allow_msg_ttl", want.AllowMsgTTL, have.AllowMsgTTL)
		off("allow_msg_schedules", want.AllowMsgSchedules, have.AllowMsgSchedules)
		on("deny_delete", want.DenyDelete, have.DenyDelete)
		on("allow_direct", want.AllowDirect, have.AllowDirect)
		note(want.RePublish != nil && !reflect.DeepEqual(have.RePublish, want.RePublish), "republish", have.RePublish, want.RePublish)
	}
	if len(faults) > 0 {
		return fmt.Errorf("stream %s is not as hookweir needs it: %s", have.Name, strings.Join(faults, "; "))
	}
	return nil
}

// streamOf returns the settings that a bucket's stream has.
func streamOf(bucket jetstream.KeyValueConfig) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: "KV_" + bucket.Bucket, Subjects: []string{"$KV." + bucket.Bucket + ".>"},
		Replicas: bucket.Replicas, Storage: bucket.Storage, Metadata: bucket.Metadata,
		MaxAge: bucket.TTL, MaxBytes: bucket.MaxBytes, MaxMsgSize: bucket.MaxValueSize, MaxMsgsPerSubject: max(int64(bucket.History), 1),
		Discard: jetstream.DiscardNew, AllowRollup: true, AllowMsgTTL: bucket.LimitMarkerTTL > 0,
	}
}

func checkFormat(name string, metadata map[string]string) error {
	switch format := metadata[FormatKey]; format {
	case Format:
		return nil
	case "":
		return fmt.Errorf("%s exists, but hookweir did not make it: use another NATS account, or remove it", name)
	default:
		return fmt.Errorf("%s has format %s, and this hookweir reads format %s: upgrade hookweir", name, format, Format)
	}
}
