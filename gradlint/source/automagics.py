"""The line magics that IPython also runs without their `%`."""

_IPYTHON = """
    alias alias_magic autoawait autocall automagic bookmark cat cd code_wrap colors conda config cp
    debug dhist dirs doctest_mode ed edit env gui hist history killbgscripts ldir lf lk ll load
    load_ext loadpy logoff logon logstart logstate logstop ls lsmagic lx macro magic mamba
    matplotlib micromamba mkdir mv notebook page pastebin pdb pdef pdoc pfile pinfo pinfo2 pip popd
    pprint precision prun psearch psource pushd pwd pycat pylab quickref recall rehashx reload_ext
    rep rerun reset reset_selective rm rmdir run save sc set_env sx system tb time timeit unalias
    unload_ext uv who who_ls whos xdel xmode
"""
_ON_WINDOWS = "cls copy ddir echo ren"
_KERNEL = "autosave clear connect_info less man more qtconsole"
_EXTENSIONS = "aimport autoreload dotenv lprun memit mprun sql store tensorboard watermark"

AUTOMAGICS = frozenset(f"{_IPYTHON} {_ON_WINDOWS} {_KERNEL} {_EXTENSIONS}".split())
