# Test support and unit tests. The end-to-end tests in e2e/ are run by pytest.

cmake_path(SET default_shared NORMALIZE "${PROJECT_SOURCE_DIR}/../shared")
if(NOT "$ENV{ETWMETER_SHARED}" STREQUAL "")
  set(default_shared "$ENV{ETWMETER_SHARED}")
endif()
set(ETWMETER_SHARED "${default_shared}" CACHE PATH "The folder of real traces and manifests")

# Tests run in parallel, so each writes its files in a folder of its own.
function(add_test_program name)
  set(scratch "${CMAKE_CURRENT_BINARY_DIR}/scratch/${name}")
  file(MAKE_DIRECTORY "${scratch}")
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY "${scratch}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 600
                       ENVIRONMENT "ETWMETER_SHARED=${ETWMETER_SHARED}")
endfunction()

add_component(support support schema deps::zlib)
target_include_directories(support PUBLIC .)

glob_sources(programs support/*_main.c)
foreach(source IN LISTS programs)
  string(REGEX REPLACE "^.*/(.+)_main\\.c$" "\\1" name "${source}")
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE support)
endforeach()
target_link_libraries(intact_events PRIVATE etl)
target_link_libraries(made_trace PRIVATE packtest)
target_link_libraries(flood_trace PRIVATE runtime)

glob_sources(benchmarks bench/*_main.c)
foreach(source IN LISTS benchmarks)
  string(REGEX REPLACE "^.*/(.+)_main\\.c$" "bench_\\1" name "${source}")
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE runtime support)
endforeach()

# unit/FOLDER/NAME_test.c becomes FOLDER_NAME_test. Other C files there are the folder's helpers.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/unit" unit/*)
foreach(folder IN LISTS folders)
  glob_sources(tests unit/${folder}/*_test.c)
  glob_sources(helpers unit/${folder}/*.c)
  list(FILTER helpers EXCLUDE REGEX "_test\\.c$")
  set(links ${folder} support deps::cmocka)
  if(helpers)
    add_library(${folder}_helpers STATIC ${helpers})
    target_link_libraries(${folder}_helpers PUBLIC ${links})
    set(links ${folder}_helpers)
  endif()

  foreach(source IN LISTS tests)
    cmake_path(GET source STEM stem)
    set(name ${folder}_${stem})
    add_executable(${name} "${source}")
    target_link_libraries(${name} PRIVATE ${links})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    add_test_program(${name})
  endforeach()
endforeach()

if(WIN32)
  add_subdirectory(etwsim)
else()
  # These run on the fake of ETW too.
  target_link_libraries(live_agent_posix_test PRIVATE etw_helpers)
  target_link_libraries(record_recording_posix_test PRIVATE etw_helpers)
  add_subdirectory(fuzz)
endif()
