# Helpers that turn a folder into a target.

# Sets `result` to the C files that match the patterns and belong to this platform.
function(glob_sources result)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  if(WIN32)
    list(FILTER files EXCLUDE REGEX "_posix(_test)?\\.c$")
  else()
    list(FILTER files EXCLUDE REGEX "_windows(_test)?\\.c$")
  endif()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# add_component(NAME FOLDER LIBRARY...): a static library of all in FOLDER but its programs.
function(add_component name folder)
  glob_sources(sources "${folder}/*.c")
  list(FILTER sources EXCLUDE REGEX "_main\\.c$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# Compiles the files that match the patterns into `target` as the array `symbol`; see
# agent/base/embedded.h.
function(embed_files target symbol)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set(script "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")
  set(output "${generated_dir}/${symbol}.c")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DFILES=${files}" -DSYMBOL=${symbol} "-DOUTPUT=${output}"
            -P "${script}"
    DEPENDS ${files} "${script}"
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()

# A library of the C that protoc-c generates for FOLDER/**/*.proto, free of our warning flags.
function(add_proto_library name folder)
  find_program(PROTOC_C protoc-c REQUIRED)
  file(GLOB_RECURSE protos CONFIGURE_DEPENDS "${folder}/*.proto")
  set(output_dir "${PROJECT_BINARY_DIR}/proto")
  file(MAKE_DIRECTORY "${output_dir}")
  add_component(${name} "${folder}" deps::protobuf_c)
  target_include_directories(${name} SYSTEM PUBLIC "${output_dir}")
  target_compile_options(${name} PRIVATE -w)
  foreach(proto IN LISTS protos)
    file(RELATIVE_PATH relative "${folder}" "${proto}")
    string(REGEX REPLACE "\\.proto$" ".pb-c" stem "${output_dir}/${relative}")
    add_custom_command(
      OUTPUT "${stem}.c" "${stem}.h"
      COMMAND "${PROTOC_C}" "--proto_path=${folder}" "--c_out=${output_dir}" "${proto}"
      DEPENDS ${protos}
      VERBATIM)
    target_sources(${name} PRIVATE "${stem}.c" "${stem}.h")
  endforeach()
endfunction()
