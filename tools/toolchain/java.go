package toolchain

import (
	"encoding/xml"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	mavenRepository = "maven/repository"
	installedMark   = "maven-metadata-local.xml" // what "mvn install" writes beside an artifact's versions
)

// configureMaven leaves the user's settings.xml in force. Maven splits its options at spaces, which a task's folder may have.
func configureMaven(w *workplace) {
	repository := filepath.Join(w.steadyDir, mavenRepository)
	if !strings.Contains(repository, " ") {
		w.env[after+"MAVEN_OPTS"] = "-Dmaven.repo.local=" + repository
	}
}

func userMavenRepository() string {
	var settings struct {
		Repository string `xml:"localRepository"`
	}
	text, _ := os.ReadFile(inHome(".m2", "settings.xml"))
	_ = xml.Unmarshal(text, &settings)
	repository := strings.ReplaceAll(strings.TrimSpace(settings.Repository), "${user.home}", inHome())
	if filepath.IsAbs(repository) {
		return repository
	}
	return inHome(".m2", "repository")
}

// prepareMaven links the artifacts of the user's repository, but for the project's own, which hold the checkout's code.
func prepareMaven(w *workplace) {
	linkBelow(w.cache, "maven/wrapper/dists", filepath.Join(userFolder("MAVEN_USER_HOME", ".m2"), "wrapper", "dists"), 2)
	w.once(mavenRepository, w.read("pom.xml"), func() {
		isOwn := map[string]bool{}
		seen := map[string]bool{}
		for _, pom := range w.find("pom.xml") {
			noteArtifacts(w.top, pom, isOwn, seen)
		}
		users := userMavenRepository()
		_ = fs.WalkDir(os.DirFS(users), ".", func(name string, entry fs.DirEntry, err error) error {
			original := filepath.Join(users, name)
			switch {
			case err != nil:
			case entry.IsDir():
				isInstalled := exists(filepath.Join(original, installedMark))
				// Maven writes a newer snapshot over the old one, which it could not do through a link.
				isRemoteSnapshot := strings.HasSuffix(name, "-SNAPSHOT") && !isInstalled
				if isOwn[entry.Name()] && isInstalled || isRemoteSnapshot {
					return fs.SkipDir
				}
			case matches(name, installedMark, "*.sha1", "*.lastUpdated", "*.repositories", "*.properties", "*.part", "*.lock"):
			case matches(name, "maven-metadata*"):
				copyIn(w.cache, path.Join(mavenRepository, name), original)
			default:
				showIn(w.cache, path.Join(mavenRepository, name), original)
			}
			return nil
		})
	})
}

var xmlDeclaration = regexp.MustCompile(`<\?xml.*?\?>`) // it may name an encoding that encoding/xml refuses

// noteArtifacts adds to names the artifacts of a pom and of its modules.
func noteArtifacts(top *os.Root, pom string, names, seen map[string]bool) {
	if seen[pom] {
		return
	}
	seen[pom] = true
	var project struct {
		Artifact       string   `xml:"artifactId"`
		Modules        []string `xml:"modules>module"`
		ProfileModules []string `xml:"profiles>profile>modules>module"`
	}
	_ = xml.Unmarshal([]byte(xmlDeclaration.ReplaceAllString(strings.ToValidUTF8(textOf(top, pom), "?"), "")), &project)
	names[strings.TrimSpace(project.Artifact)] = true
	for _, module := range append(project.Modules, project.ProfileModules...) {
		noteArtifacts(top, path.Join(path.Dir(pom), strings.TrimSpace(module), "pom.xml"), names, seen)
	}
}

// forgetInstalledArtifacts removes what "mvn install" left, which Maven would take by its name for any copy's.
func forgetInstalledArtifacts(cache *os.Root) (err error) {
	var installed, marks []string
	walk(cache, mavenRepository, func(name string, entry fs.DirEntry) bool {
		switch {
		case entry.Name() == installedMark:
			installed = append(installed, path.Dir(name))
		case strings.HasPrefix(entry.Name(), filledMark):
			marks = append(marks, name)
		}
		return true
	})
	if len(installed) == 0 {
		return nil
	}
	// The marks go too, since links to the user's artifacts may lie in the same folders.
	for _, name := range append(installed, marks...) {
		err = errors.Join(err, remove(cache, name))
	}
	return err
}

func userGradleHome() string { return userFolder("GRADLE_USER_HOME", ".gradle") }

func configureGradle(w *workplace) {
	users := userGradleHome()
	for _, name := range []string{"gradle.properties", "init.gradle", "init.gradle.kts", "init.d"} {
		showIn(w.cache, path.Join("gradle", name), filepath.Join(users, name))
	}
	// A daemon would outlive its command, and serve the next task from this one's sandbox.
	w.env[after+"GRADLE_OPTS"] = "-Dorg.gradle.daemon=false"
	if os.Getenv("GRADLE_RO_DEP_CACHE") == "" && exists(filepath.Join(users, "caches", "modules-2")) {
		w.env["GRADLE_RO_DEP_CACHE"] = filepath.Join(users, "caches")
	}
}

func linkGradleDownloads(w *workplace) {
	users := userGradleHome()
	linkBelow(w.cache, "gradle/wrapper/dists", filepath.Join(users, "wrapper", "dists"), 3)
	linkBelow(w.cache, "gradle/jdks", filepath.Join(users, "jdks"), 1)
}
