/* Stand-ins for symbols of glibc, to which the linker's --wrap sends all references.
 *
 * Pinot's Corretto image has glibc 2.26. Linked against a recent glibc, the four functions would ask for newer versions
 * of themselves, and the library would not load there. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__)
#define FIRST_VERSION "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define FIRST_VERSION "GLIBC_2.17"
#else
#error "The plug-in is for x86-64 and AArch64."
#endif

/* Debian's static jansson is compiled for programs, and from a library cannot reach glibc's variables. It uses this one
 * only to name a stream in an error, and shunt gives it no streams. */
FILE *wrap_stdin __asm__("__wrap_stdin");

double first_pow(double base, double exponent);
int first_pthread_once(pthread_once_t *once, void (*routine)(void));
__asm__(".symver first_pow, pow@" FIRST_VERSION);
__asm__(".symver first_pthread_once, pthread_once@" FIRST_VERSION);

double wrap_pow(double base, double exponent) __asm__("__wrap_pow");
int wrap_pthread_once(pthread_once_t *once, void (*routine)(void)) __asm__("__wrap_pthread_once");
int wrap_stat(const char *path, struct stat *out) __asm__("__wrap_stat");
int wrap_fstat(int file, struct stat *out) __asm__("__wrap_fstat");

double wrap_pow(double base, double exponent)
{
    return first_pow(base, exponent);
}

int wrap_pthread_once(pthread_once_t *once, void (*routine)(void))
{
    return first_pthread_once(once, routine);
}

/* On both processors, the kernel's struct stat is glibc's. */
int wrap_stat(const char *path, struct stat *out)
{
    return (int)syscall(SYS_newfstatat, AT_FDCWD, path, out, 0);
}

int wrap_fstat(int file, struct stat *out)
{
    return (int)syscall(SYS_fstat, file, out);
}
