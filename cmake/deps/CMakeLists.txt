# Builds the third-party libraries and gathers their archives, headers and licences in one prefix.
# cmake/Dependencies.cmake runs this project; SOURCES holds one unpacked folder per library.
# Any change in this folder rebuilds the libraries.
cmake_minimum_required(VERSION 3.25)
project(etwmeter_deps C)

foreach(policy CMP0077 CMP0126)
  set(CMAKE_POLICY_DEFAULT_${policy} NEW)
endforeach()
set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")
set(BUILD_SHARED_LIBS OFF)
set(BUILD_TESTING OFF)

add_compile_options(-w -ffunction-sections -fdata-sections -fstack-protector-strong
                    -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 "-ffile-prefix-map=${SOURCES}/=")

function(turn value)
  foreach(name IN LISTS ARGN)
    set(${name} ${value} CACHE STRING "" FORCE)
  endforeach()
endfunction()

function(add_upstream folder)
  add_subdirectory("${SOURCES}/${folder}" "${folder}" EXCLUDE_FROM_ALL SYSTEM)
endfunction()

# Each library has a header folder of its own, so a target sees only the libraries that it links.
# Paths are relative to the library's sources. TERMS names the licence file, or alternatives.
function(gather name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "TARGETS;HEADERS;TERMS")
  foreach(target IN LISTS arg_TARGETS)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL OFF)
    install(FILES $<TARGET_FILE:${target}> DESTINATION lib RENAME lib${target}.a COMPONENT gathered)
  endforeach()
  foreach(folder IN LISTS arg_HEADERS)
    install(DIRECTORY "${SOURCES}/${name}/${folder}" DESTINATION include/${name}
            COMPONENT gathered FILES_MATCHING PATTERN "*.h")
  endforeach()
  foreach(file IN LISTS arg_TERMS)
    if(EXISTS "${SOURCES}/${name}/${file}")
      install(FILES "${SOURCES}/${name}/${file}" DESTINATION licenses RENAME ${name}.txt
              COMPONENT gathered)
      return()
    endif()
  endforeach()
  message(FATAL_ERROR "${name} has no licence file named ${arg_TERMS}")
endfunction()

# Appending to mbedTLS's own configuration header gives curl and etwmeter the same struct layouts.
set(mbedtls_headers "${SOURCES}/mbedtls/include/mbedtls")
file(READ mbedtls_options.h mbedtls_options)
file(APPEND "${mbedtls_headers}/mbedtls_config.h" "${mbedtls_options}")
turn(OFF ENABLE_PROGRAMS ENABLE_TESTING MBEDTLS_FATAL_WARNINGS GEN_FILES)
add_upstream(mbedtls)
if(WIN32)
  file(COPY threading_alt.h DESTINATION "${mbedtls_headers}")
  target_sources(mbedcrypto PRIVATE threading_alt_windows.c)
endif()
gather(mbedtls TARGETS mbedtls mbedx509 mbedcrypto HEADERS include/ TERMS LICENSE)

foreach(feature DICT FILE FTP GOPHER IMAP IPFS LDAP LDAPS MQTT POP3 RTSP SMB SMTP TELNET TFTP
                WEBSOCKETS COOKIES ALTSVC HSTS DOH NETRC INSTALL)
  turn(ON CURL_DISABLE_${feature})
endforeach()
turn(OFF BUILD_CURL_EXE BUILD_EXAMPLES BUILD_LIBCURL_DOCS BUILD_MISC_DOCS ENABLE_CURL_MANUAL
     CURL_USE_LIBPSL CURL_USE_LIBSSH2 USE_LIBIDN2 USE_NGHTTP2 USE_WIN32_LDAP CURL_USE_PKGCONFIG
     CURL_USE_CMAKECONFIG CURL_ENABLE_EXPORT_TARGET HAVE_MBEDTLS_DES_CRYPT_ECB CURL_ZLIB
     CURL_BROTLI CURL_ZSTD CURL_USE_OPENSSL PICKY_COMPILER)
turn(ON CURL_USE_MBEDTLS)
turn("${SOURCES}/mbedtls/include" MBEDTLS_INCLUDE_DIR MBEDTLS_INCLUDE_DIRS)
turn(mbedtls MBEDTLS_LIBRARY)
turn(mbedx509 MBEDX509_LIBRARY)
turn(mbedcrypto MBEDCRYPTO_LIBRARY)
add_upstream(curl)
gather(curl TARGETS libcurl_static HEADERS include/ TERMS COPYING)

turn(OFF LIBUV_BUILD_SHARED)
add_upstream(libuv)
file(READ "${SOURCES}/libuv/LICENSE" libuv_license)
file(READ "${SOURCES}/libuv/LICENSE-extra" libuv_license_extra)
file(WRITE "${SOURCES}/libuv/LICENSE-all" "${libuv_license}\n${libuv_license_extra}")
# With a section for each variable, MinGW stores libuv's 2.6 MB table of zeros in the executable.
target_compile_options(uv_a PRIVATE -fno-data-sections)
gather(libuv TARGETS uv_a HEADERS include/ TERMS LICENSE-all)

turn(OFF EXPAT_SHARED_LIBS EXPAT_BUILD_TOOLS EXPAT_BUILD_EXAMPLES EXPAT_BUILD_TESTS
     EXPAT_BUILD_DOCS EXPAT_BUILD_PKGCONFIG)
add_upstream(expat/expat)
install(FILES "${CMAKE_BINARY_DIR}/expat/expat/expat_config.h" DESTINATION include/expat
        COMPONENT gathered)
gather(expat TARGETS expat HEADERS expat/lib/ TERMS expat/COPYING)

add_upstream(libyaml)
gather(libyaml TARGETS yaml HEADERS include/ TERMS License)

turn(OFF WITH_EXAMPLES)
add_upstream(cmocka)
gather(cmocka TARGETS cmocka HEADERS include/ TERMS COPYING LICENSE)

file(GLOB zlib_sources "${SOURCES}/zlib/*.c")
list(FILTER zlib_sources EXCLUDE REGEX "/gz[a-z]*\\.c$")
add_library(zlib ${zlib_sources})
file(COPY "${SOURCES}/zlib/zlib.h" "${SOURCES}/zlib/zconf.h" DESTINATION "${SOURCES}/zlib/include")
gather(zlib TARGETS zlib HEADERS include/ TERMS LICENSE)

add_library(protobuf_c "${SOURCES}/protobuf-c/protobuf-c/protobuf-c.c")
gather(protobuf-c TARGETS protobuf_c HEADERS protobuf-c TERMS LICENSE)

file(GLOB llhttp_sources "${SOURCES}/llhttp/src/*.c")
add_library(llhttp ${llhttp_sources})
target_include_directories(llhttp PRIVATE "${SOURCES}/llhttp/include")
gather(llhttp TARGETS llhttp HEADERS include/ TERMS LICENSE LICENSE-MIT)
