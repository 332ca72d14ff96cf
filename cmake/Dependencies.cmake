# Defines the deps:: targets. The libraries are built at configure time, once for each compiler,
# into a cache that all presets and checkouts share.
#
# mbedTLS is thread-safe on both targets, and a program need call nothing at start: on Windows a
# constructor installs its locks (deps/threading_alt_windows.c).

if(NOT "$ENV{ETWMETER_CACHE}" STREQUAL "")
  set(default_cache "$ENV{ETWMETER_CACHE}")
elseif(NOT "$ENV{XDG_CACHE_HOME}" STREQUAL "")
  set(default_cache "$ENV{XDG_CACHE_HOME}/etwmeter")
else()
  set(default_cache "$ENV{HOME}/.cache/etwmeter")
endif()
set(ETWMETER_CACHE "${default_cache}" CACHE PATH "Where libraries are downloaded and built")

include(Sources)

set(recipe_dir "${CMAKE_CURRENT_LIST_DIR}/deps")

# Sets `deps_prefix` to a folder named after everything that the built libraries depend on.
function(choose_deps_prefix)
  file(GLOB inputs CONFIGURE_DEPENDS "${recipe_dir}/*")
  list(APPEND inputs ${CMAKE_TOOLCHAIN_FILE})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs})
  foreach(name IN LISTS libraries)
    list(APPEND inputs "${${name}_archive}")
  endforeach()
  set(key "${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION} ${CMAKE_SYSTEM_PROCESSOR}")
  foreach(input IN LISTS inputs)
    file(SHA256 "${input}" hash)
    string(SHA256 key "${key} ${hash}")
  endforeach()
  string(SUBSTRING "${key}" 0 16 key)
  set(deps_prefix "${ETWMETER_CACHE}/deps/${target_os}-${key}" PARENT_SCOPE)
endfunction()

function(run_deps_step step)
  set(log "${deps_prefix}.work/${step}.log")
  # The caller's flags stay out: the result is shared with builds that have other flags.
  execute_process(COMMAND "${CMAKE_COMMAND}" -E env --unset=CFLAGS --unset=LDFLAGS --unset=DESTDIR
                          "${CMAKE_COMMAND}" ${ARGN}
                  OUTPUT_FILE "${log}" ERROR_FILE "${log}" RESULT_VARIABLE result)
  if(NOT result EQUAL 0)
    file(READ "${log}" output)
    message("${output}")
    message(FATAL_ERROR "The libraries failed to ${step}; the output above is in ${log}")
  endif()
endfunction()

# The prefix appears by a rename, so an interrupted build never looks finished.
function(build_deps)
  message(STATUS "Building the libraries into ${deps_prefix} (once; about two minutes)")
  set(work "${deps_prefix}.work")
  file(REMOVE_RECURSE "${work}")
  foreach(name IN LISTS libraries)
    unpack_source(${name} "${work}/src/${name}")
  endforeach()
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  run_deps_step(configure -S "${recipe_dir}" -B "${work}/build" -G "${CMAKE_GENERATOR}"
                "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}" -DCMAKE_BUILD_TYPE=Release
                "-DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}" "-DSOURCES=${work}/src"
                "-DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE}")
  run_deps_step(build --build "${work}/build" --parallel ${cores})
  run_deps_step(install --install "${work}/build" --component gathered --prefix "${work}/prefix")
  file(RENAME "${work}/prefix" "${deps_prefix}")
  file(REMOVE_RECURSE "${work}")
endfunction()

function(import_library name library)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "ARCHIVES;DEFINE;LINK;LINK_WINDOWS")
  list(TRANSFORM arg_ARCHIVES REPLACE "(.+)" "${deps_prefix}/lib/lib\\1.a")
  if(WIN32)
    list(APPEND arg_LINK ${arg_LINK_WINDOWS})
  endif()
  list(POP_FRONT arg_ARCHIVES first)
  add_library(deps::${name} STATIC IMPORTED)
  set_target_properties(deps::${name} PROPERTIES IMPORTED_LOCATION "${first}")
  target_include_directories(deps::${name} SYSTEM INTERFACE "${deps_prefix}/include/${library}")
  target_compile_definitions(deps::${name} INTERFACE ${arg_DEFINE})
  target_link_libraries(deps::${name} INTERFACE ${arg_ARCHIVES} ${arg_LINK})
endfunction()

file(LOCK "${sources_dir}.lock")
file(MAKE_DIRECTORY "${sources_dir}")
include(Pins)
file(LOCK "${sources_dir}.lock" RELEASE)

choose_deps_prefix()
if(NOT EXISTS "${deps_prefix}")
  file(LOCK "${deps_prefix}.lock")
  if(NOT EXISTS "${deps_prefix}")
    build_deps()
  endif()
  file(LOCK "${deps_prefix}.lock" RELEASE)
endif()

if(NOT WIN32)
  set(posix_libraries -pthread ${CMAKE_DL_LIBS})
endif()
import_library(cmocka cmocka ARCHIVES cmocka DEFINE CMOCKA_STATIC)
import_library(expat expat ARCHIVES expat DEFINE XML_STATIC)
import_library(llhttp llhttp ARCHIVES llhttp)
import_library(protobuf_c protobuf-c ARCHIVES protobuf_c)
import_library(yaml libyaml ARCHIVES yaml DEFINE YAML_DECLARE_STATIC)
import_library(zlib zlib ARCHIVES zlib)
import_library(uv libuv ARCHIVES uv_a LINK ${posix_libraries}
               LINK_WINDOWS ws2_32 iphlpapi userenv dbghelp ole32 psapi)
import_library(mbedtls mbedtls ARCHIVES mbedtls mbedx509 mbedcrypto LINK ${posix_libraries}
               LINK_WINDOWS ws2_32 bcrypt -Wl,--undefined=mbedtls_threading_install)
import_library(curl curl ARCHIVES libcurl_static DEFINE CURL_STATICLIB LINK deps::mbedtls
               LINK_WINDOWS ws2_32 iphlpapi bcrypt)
