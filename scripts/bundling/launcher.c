/* Starts the Python in runtime/, beside this file, on the code START. WINDOWED is 1 if there is no terminal. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INCOMPLETE "Gibbs GUI cannot start without its runtime folder. Unpack the whole archive, and keep its files together."

#ifdef _WIN32
#include <windows.h>

static void tell(const wchar_t *message) {
    if (WINDOWED) MessageBoxW(NULL, message, L"Gibbs GUI", MB_ICONERROR);
    else fwprintf(stderr, L"%ls\n", message);
}

static LONG WINAPI crashed(EXCEPTION_POINTERS *crash) {
    wchar_t message[200];
    swprintf(message, 200, L"Gibbs GUI has crashed, with error %lX. Start it again to recover your work.",
             crash->ExceptionRecord->ExceptionCode);
    tell(message);
    return EXCEPTION_EXECUTE_HANDLER;
}

/* Python runs in this process, so that the taskbar shows and pins this program. */
int wmain(int argc, wchar_t **argv) {
    static wchar_t path[33000];
    GetModuleFileNameW(NULL, path, 32768);
    wcscpy(wcsrchr(path, L'\\'), L"\\runtime");
    AddDllDirectory(path);
    wcscat(path, L"\\" PYTHON_DLL ".dll");
    HMODULE python = LoadLibraryExW(path, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    if (!python) {
        tell(L"" INCOMPLETE);
        return 1;
    }
    if (WINDOWED) SetUnhandledExceptionFilter(crashed);
    wchar_t *first[] = {argv[0], L"-I", L"-B", L"-c", L"" START}, **words = calloc(argc + 5, sizeof *words);
    memcpy(words, first, sizeof first);
    memcpy(words + 5, argv + 1, argc * sizeof *words);
    return ((int (*)(int, wchar_t **))GetProcAddress(python, "Py_Main"))(argc + 4, words);
}

#else
#include <unistd.h>

int main(int argc, char **argv) {
    static char path[4200];
    if (readlink("/proc/self/exe", path, 4096) > 0) {
        strcpy(strrchr(path, '/'), "/runtime/bin/python");
        char *first[] = {path, "-I", "-B", "-c", START}, **words = calloc(argc + 5, sizeof *words);
        memcpy(words, first, sizeof first);
        memcpy(words + 5, argv + 1, argc * sizeof *words);
        unsetenv("LD_LIBRARY_PATH"); /* or another Qt could be loaded in place of ours */
        execv(path, words);
    }
    fputs(INCOMPLETE "\n", stderr);
    if (WINDOWED) {
        execlp("zenity", "zenity", "--error", "--text", INCOMPLETE, (char *)NULL);
        execlp("kdialog", "kdialog", "--error", INCOMPLETE, (char *)NULL);
    }
    return 1;
}
#endif
