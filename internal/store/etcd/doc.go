// Package etcd keeps a store in an etcd cluster, and elects the one process that may use it.
//
// # Keys
//
// All of them lie under Config.Prefix.
//
//	format       the format, in decimal; the first write of a term brings an older one up to date
//	leader       the leader's address, on its lease; the revision that created the key is the fence
//	sequence     written by every write, which requires that it has not been written since the last
//	data/KEY     a record: an unsigned varint count of further parts, and the first 64 KiB of the sealed value
//	part/KEY/N   its further parts, from 1, with N in 8 hexadecimal digits
//	archive/     a data/ and a part/ of its own, for the keys that start with store.ArchivePrefix
//	log/N        changes to the keys above that fit one request, as store.AppendChange writes them
//	logged       present while the log counts
//
// # Commits
//
// A commit that fits one request is one transaction. A larger one goes to the log, and counts from the write
// of its last entry, which also sets logged. The entries are then folded into the keys and deleted; if that is
// cut short, Load reads them over the keys, and the next commit, of whichever leader, finishes first.
// So etcd's default limits suffice (128 operations and 1.5 MiB a request); lower ones do not.
//
// Thanks to sequence, a write that gets no answer can be sent again, and takes effect once. If no answer ever
// comes, the next Load or Commit first writes sequence alone, after which a late arrival is refused.
//
// # Why not etcd's own election, and one client of all the endpoints
//
// That client takes the members in turn, and gRPC needs 15 seconds to drop one that has fallen silent.
// In BenchmarkSilentMember, with one of three silent for 8 seconds, one writer made about 15 writes through it
// and over 2,000 through ours. concurrency.Session renews its lease on one stream, so it lost office whenever
// the silent member carried that: in 5 trials of 9, against none for a Term.
//
// concurrency.Election also uses other keys than leader, which released servers hold. During an upgrade
// two would lead at once, unless the winner took that key too, by the very code that is here.
//
// # Running etcd
//
// The live keys follow the service's live state, and so does the time to load them. But etcd keeps every old
// revision until it is compacted, and refuses writes once its quota (2 GiB by default) is full. Compaction
// affects every user of a cluster, so this package leaves it to etcd: run it with
// --auto-compaction-mode=periodic and --auto-compaction-retention=5m, and a --quota-backend-bytes that holds
// the live state and twice that period's writes. The period must be longer than a Load takes.
package etcd
