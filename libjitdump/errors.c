#include "libjitdump/support/fault.h"

static const struct {
	int number;
	const char *text;
} jd_errors[] = {
	{0, "success"},
	{E2BIG, "a field or flag is set that this version of libjitdump does not know"},
	{EACCES, "no permission to create or map the dump; set JITDUMPDIR to another folder"},
	{EBUSY, "another writer in this process, such as node --perf-prof, holds the file"},
	{EDQUOT, "the disk quota is used up"},
	{EEXIST, "the file's path is taken by another user's file, or by no regular file"},
	{EFAULT, "the code cannot be read; say where it can in jitdump_code.bytes"},
	{EFBIG, "the file has reached max_bytes or RLIMIT_FSIZE"},
	{EINVAL, "an argument is invalid, or the description of the code contradicts itself"},
	{EIO, "the file could not be written"},
	{ELOOP, "the file's path is a symbolic link"},
	{EMFILE, "the process has too many open files"},
	{ENAMETOOLONG, "the folder's path is too long"},
	{ENOENT,
	 "the folder does not exist, or the function to move, patch or add to is not in the dump"},
	{ENOEXEC, "the folder is mounted noexec, where perf cannot find a dump; set JITDUMPDIR"},
	{ENOMEM, "out of memory"},
	{ENOSPC, "the disk is full"},
	{ENOTDIR, "the folder's path is not a folder"},
	{ENOTSUP, "the architecture or the .eh_frame is not supported, or libgcc is missing"},
	{EPERM, "the system forbids creating or mapping the dump"},
	{ERANGE, "the buffer is too small"},
	{ESTALE, "the program closed the file's descriptor, and the file was removed or replaced"},
	{EROFS, "the folder is read-only; set JITDUMPDIR to another"},
};

/* strerror() is no fallback: its result need not be constant. */
const char *jitdump_strerror(int error)
{
	for (size_t i = 0; i < sizeof(jd_errors) / sizeof(jd_errors[0]); i++) {
		if (-jd_errors[i].number == error)
			return jd_errors[i].text;
	}
	return "a system call failed; the value is its errno, negated";
}

const char *jitdump_explain(int error)
{
	const char *fault = jd_last_fault(error);

	return fault ? fault : jitdump_strerror(error);
}
