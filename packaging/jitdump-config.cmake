# find_package(jitdump) gives jitdump::jitdump, the shared library, and jitdump::static.
# Paths are relative to this file, so the installation can be moved.

if(TARGET jitdump::jitdump)
	return()
endif()

# Where /lib is a link to /usr/lib, only the real folder leads to the header.
get_filename_component(_jitdump_libdir "${CMAKE_CURRENT_LIST_DIR}/../.." REALPATH)
get_filename_component(_jitdump_includedir "${_jitdump_libdir}/@LIBDIR_TO_INCLUDEDIR@" ABSOLUTE)

add_library(jitdump::jitdump SHARED IMPORTED)
set_target_properties(jitdump::jitdump PROPERTIES
	IMPORTED_LOCATION "${_jitdump_libdir}/@SONAME@"
	IMPORTED_SONAME "@SONAME@"
	INTERFACE_INCLUDE_DIRECTORIES "${_jitdump_includedir}")

add_library(jitdump::static STATIC IMPORTED)
set_target_properties(jitdump::static PROPERTIES
	IMPORTED_LOCATION "${_jitdump_libdir}/libjitdump.a"
	INTERFACE_INCLUDE_DIRECTORIES "${_jitdump_includedir}"
	INTERFACE_LINK_LIBRARIES "-pthread;${CMAKE_DL_LIBS}")

unset(_jitdump_libdir)
unset(_jitdump_includedir)
