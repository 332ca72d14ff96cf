# Language, warning and hardening flags for the project's own code.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)

add_compile_options(
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes
  -Wold-style-definition -Wformat=2 -Wvla -Wundef -Wwrite-strings -Wpointer-arith
  -Wimplicit-fallthrough)

add_compile_options(-ffunction-sections -fdata-sections -fstack-protector-strong
                    "-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=" "-fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.")
add_link_options(-fstack-protector-strong -Wl,--gc-sections)

if(WIN32)
  add_compile_definitions(__USE_MINGW_ANSI_STDIO=1 WIN32_LEAN_AND_MEAN)
  # MinGW's isnan and isfinite macros trip this warning. The Linux build still has it.
  add_compile_options(-Wno-float-conversion)
  add_link_options(-static -Wl,--dynamicbase,--high-entropy-va,--nxcompat,--no-insert-timestamp)
else()
  add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
  add_compile_options(-fPIE -fstack-clash-protection)
  add_link_options(-pie -Wl,-z,relro,-z,now,-z,noexecstack)
endif()

if(ETWMETER_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
else()
  add_compile_options("$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
endif()

if(ETWMETER_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

if(ETWMETER_THREADS)
  add_compile_options(-fsanitize=thread -g1)
  add_link_options(-fsanitize=thread)
endif()

if(ETWMETER_COVERAGE)
  add_compile_options(--coverage -fprofile-update=atomic -fprofile-abs-path -Og -g0)
  add_link_options(--coverage)
endif()
